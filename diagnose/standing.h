#pragma once

#include <chrono>

#include "base/enum_names.h"
#include "capture_format/status.h"
#include "capture_format/trace.h"

// Where a process stands: whether it still runs, and what its streams and threads wait for.

namespace culprit {

enum class ProcessState { running, exiting, exited, killed };
constexpr auto names_of(ProcessState) { return names("running", "exiting", "exited", "killed"); }

// The oldest unfinished operation of a stream.
struct Unfinished {
  Operation operation;
  // Since it was queued.
  std::chrono::nanoseconds age{};
  // What keeps it from starting, if anything does.
  OpId waits_for;
  // Unfinished work after it in its stream.
  uint64_t queued_behind = 0;
  // Its stream stood still from one sample to the next.
  bool is_stalled = false;
  // A chained launch leaves no breadcrumb, so its end shows only with that of later work.
  bool may_have_finished = false;
  // It is a collective, one of NCCL's kernels or a graph with one, and so waits for other processes.
  bool is_collective = false;
};

struct WaitingThread {
  OpenCall call;
  std::chrono::nanoseconds age{};
};

struct Standing {
  ProcessState state{};
  // From the start of the recording to the moment that the ages count to: now for a process that runs, and
  // else its last sign of life.
  std::chrono::nanoseconds as_of{};
  std::chrono::nanoseconds since_last_call{};
  bool has_queued_work = false;
  // The oldest first.
  std::vector<Unfinished> streams;
  std::vector<WaitingThread> threads;
};

// `now` counts from the start of the recording, and is given if the process still runs.
Standing standing_of(const Trace& trace, const Status& status, std::optional<std::chrono::nanoseconds> now);

// From the status in the trace's file. Nothing if it has none, or has a fatal error, which says more.
std::optional<Standing> read_standing(const Trace& trace, bool is_running);

}  // namespace culprit
