#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "capture_format/file/trace_writer.h"
#include "capture_format/order/ordering.h"
#include "interpose/host/pending_sources.h"

namespace culprit {

// Saves what copies read from the host, and hashes what they write to it. An asynchronous copy's buffer is
// looked at in the first call that proves the copy complete: any earlier the GPU may still be using it, and
// any later the program may have reused it.
class HostBuffers {
 public:
  // Gives what the call's successful return will prove complete.
  Frontier entered(Operation& operation);
  // For a call that succeeded.
  void returned(Operation& operation, const Frontier& awaited, TraceWriter::Appender& appender);
  // At the entry of a call that takes this host memory away.
  void releasing(Range range, Operation& operation, TraceWriter::Appender& appender);
  // A source that is taken from these is not looked at again.
  PendingSources& pending_sources() { return pending_sources_; }
  // Runs the action if all work is known to be complete, and none was entered after `since`. Calls that other
  // threads enter wait until it ends.
  void while_gpu_is_idle(Tick since, const std::function<void()>& action);

 private:
  struct Watch {
    OpId place;
    Tick copy;
    uint32_t transfer = 0;
    Region region;
    // Absent for a readback.
    std::optional<Hash> saved;
    // The last host function ahead of it in its stream, which may yet fill a source.
    Tick host_function;

    bool is_pageable_source() const { return saved && region.space == Space::pageable; }
  };

  struct PendingReadback {
    Address end;
    Tick copy;
  };

  void watch(const Operation& operation, const Copy& copy);
  void add(StreamId stream, const Watch& watch);
  // False if its source has been freed.
  bool retire(const Watch& watch);
  void settle(StreamId stream, Operation& proof, TraceWriter::Appender& appender);
  void look_after_host_function(Operation& end, TraceWriter::Appender& appender);
  void look_at_readback(const Watch& watch, Operation& proof, TraceWriter::Appender& appender);
  void forget_complete_work();
  void forget_readbacks(Range range);
  static void look_at_source(Watch& watch, Operation& witness, TraceWriter::Appender& appender);

  // Held while a buffer is read, so that a second thread with the same proof cannot return and reuse it.
  std::mutex mutex_;
  Ordering ordering_;
  uint64_t places_ = 0;
  std::unordered_map<StreamId, std::deque<Watch>> watches_;
  PendingSources pending_sources_;
  std::unordered_map<StreamId, Tick> last_host_function_;
  std::unordered_map<StreamId, OpId> last_work_;
  Tick latest_work_entered_;
  // The driver may wait for one, and it for `mutex_`.
  uint64_t unfinished_host_functions_ = 0;
  // Disjoint, by start. A readback that is overwritten before its proof can never be checked, and leaves
  // here.
  std::map<Address, PendingReadback> readbacks_;
};

}  // namespace culprit
