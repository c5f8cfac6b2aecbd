#pragma once

// What a process had under way at one moment. trace.capnp says what each field means.

#include <optional>
#include <vector>

#include "capture_format/operation.h"

namespace culprit {

struct Trace;

struct BusyStream {
  StreamId stream;
  Tick reached;
  uint64_t since = 0;
  bool operator==(const BusyStream&) const = default;
};

struct OpenCall {
  ThreadId thread;
  uint32_t system_thread = 0;
  Tick entered;
  ApiId api;
  StackId stack;
  StreamId stream;
  KernelId kernel;
  uint64_t since = 0;
  bool operator==(const OpenCall&) const = default;

  // As much of its operation as is known before it returns.
  Operation operation() const;
};

struct Status {
  uint64_t nanoseconds = 0;
  Tick tick;
  bool exiting = false;
  std::vector<BusyStream> streams;
  std::vector<OpenCall> calls;
  bool operator==(const Status&) const = default;
};

// The latest in the trace's file. Nothing if there is none, or if the recording stopped before its process
// did, since the latest may then be out of date. Every id in it is the trace's. Throws BadInput.
std::optional<Status> read_status(const Trace& trace, bool is_running);

}  // namespace culprit
