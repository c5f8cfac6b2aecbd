#pragma once

#include "diagnose/names.h"
#include "interpose/call_table.h"
#include "interpose/snapshot/snapshot.h"
#include "interpose/snapshot/trigger.h"

namespace culprit {

// Decides which part of a run is recorded in full.
class CaptureWindow {
 public:
  CaptureWindow(WindowSettings settings, TraceWriter& writer);

  Gate& gate() { return gate_; }
  bool has_opened() const { return opened_; }

  // Before the call is translated, since that may already change the live objects.
  void entering(Call& call, const DriverFunction& function, std::string_view nvtx_ranges);
  // For a launch, once its kernel is known.
  void launching(Call& call);
  void recorded(const Call& call, const DriverFunction& function);

  void count_operation() { ++operations_; }
  // A snapshot would reclaim the fault.
  void keep_fault() { faulted_ = true; }
  void profiler_switched(bool on);

 private:
  using Clock = std::chrono::steady_clock;

  // How far the run had come.
  struct Milestone {
    std::atomic<uint64_t> operations = 0;
    std::atomic<Clock::time_point> time = Clock::now();
  };

  bool has_passed(const std::optional<Trigger>& amount, const Milestone& since) const;
  bool has_left_range(const Call& call, std::string_view nvtx_ranges);
  bool is_launch_of(const std::optional<Trigger>& trigger, const Call& call);
  void snapshot_if_due(Call& call);
  void take_snapshot(Call& call);

  WindowSettings settings_;
  TraceWriter& writer_;
  Gate gate_;
  Snapshots snapshots_;

  std::atomic<uint64_t> operations_ = 0;
  Milestone opened_at_;
  Milestone last_snapshot_;
  std::atomic<bool> opened_;
  std::atomic<bool> snapshot_due_ = false;
  std::atomic<bool> close_due_ = false;
  std::atomic<bool> faulted_ = false;
  std::atomic<bool> taking_snapshot_ = false;
  // The next snapshot is due when the trace has less room than this.
  std::atomic<uint64_t> least_room_;
  std::atomic<ThreadId> thread_in_range_;

  // Guards all below.
  std::mutex mutex_;
  // Why no snapshot could be faithful.
  std::string lasting_gap_;
  KernelGlobs kernel_globs_;
};

}  // namespace culprit
