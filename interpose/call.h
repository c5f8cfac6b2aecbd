#pragma once

#include <optional>

#include "capture_format/ordering.h"
#include "interpose/state/code.h"
#include "interpose/state/handles.h"

namespace culprit {

class Recorder;
struct ThreadState;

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

  Operation operation;
  Keep keep = Keep::always;
  // Why, though it was translated, a replay cannot go on. Known at the entry, the gap precedes the call.
  std::string gap;
  Frontier awaited;
  // Runs at the return, with whether the call succeeded.
  std::function<void(bool)> at_return;
};

}  // namespace culprit
