#pragma once

#include "capture_format/file/decode.h"
#include "capture_format/file/message_store.h"

namespace culprit {

// As little of a stored operation as decides its number, and whether a reader needs it. An outline takes a
// sixth of the operation's memory, so a trace is put in order as outlines, and then decoded in that order.
struct Outline {
  Tick issued;
  Tick returned;
  // Zero for a live object at the opening of a segment.
  uint64_t serial = 0;
  // None for a gap that the reader made, whose index is then in `size`.
  MessagePlace message;
  uint32_t size = 0;
  StreamId stream;
  // For a graph launch that succeeded.
  GraphId graph;
  // Not zero for a gap in no stream, and the same for those with one reason.
  uint32_t remark = 0;

  bool in_ring = false;
  bool is_queued = false;
  bool is_work = false;
  bool is_fatal = false;
  bool is_routine = false;
  // It succeeded, and takes time in its stream.
  bool occupies_stream = false;
  // What it refers to had not all been read when it was.
  bool may_be_broken = false;
};

Outline outline_of(const Operation& operation);
Outline outline_of(const Record& record, const StoredOperation& stored);

}  // namespace culprit
