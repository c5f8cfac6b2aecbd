#pragma once

#include <optional>

#include "capture_format/order/ordering.h"
#include "faults/rule.h"
#include "interpose/opaque/exchanges.h"
#include "interpose/stacks/stacks.h"
#include "interpose/state/code.h"
#include "interpose/state/handles.h"

namespace culprit {

class Recorder;
struct ThreadState;
struct Translation;

// What the injector does to a call.
struct Tampering {
  // What the program is told.
  std::optional<Result> result;
  // Either way its parameters are spoiled. A dropped call still seems to succeed.
  bool refused = false;
  bool dropped = false;
  bool sticks = false;
  // A draw for each bit to flip.
  std::vector<uint64_t> flips;
  uint64_t reserved_bytes = 0;
};

// A driver call in progress, on its way to becoming an operation.
struct Call {
  enum class Keep { always, if_fatal, never };

  Recorder& recorder;
  ThreadState& thread;
  // A _ptsz or _ptds entry point, in which the null stream is the per-thread one.
  bool per_thread_default = false;
  CUcontext context_handle = nullptr;
  const char* symbol = nullptr;

  ContextState* context = nullptr;
  StreamKey stream_key;
  std::optional<StreamState> stream;
  const Kernel* kernel = nullptr;
  std::optional<KnownStack> stack;
  // The writer's, when the stack was taken.
  uint64_t stack_epoch = 0;

  // Null unless it made the operation.
  const Translation* translation = nullptr;
  Operation operation;
  Keep keep = Keep::always;
  // Why, though it was translated, a replay cannot go on. Known at the entry, the gap precedes the call.
  std::string gap;
  Frontier awaited;
  std::vector<StagedSide> staged;
  bool queues_work = false;
  // Runs at the return, with whether the call took effect.
  std::function<void(bool)> at_return;

  // What rules take it for, where its operation would mislead them.
  std::optional<CallKind> rule_kind;
  Tampering tampering;
};

}  // namespace culprit
