#pragma once

#include <atomic>
#include <mutex>

#include "base/mapped_file.h"
#include "capture_format/status.h"
#include "driver/driver.h"

namespace culprit {

// One context's breadcrumbs. After each piece of work its stream writes a tick to pinned memory, which can
// still be read when a fault has killed the context.
class Breadcrumbs {
 public:
  // Each on a cache line of its own, since threads have streams of their own.
  struct alignas(64) Slot {
    std::atomic<StreamId> stream;
    std::atomic<Tick> requested;
    std::atomic<Tick> reported;
    bool retired = false;
    std::mutex leaving;
  };

  // For the calling thread's current context.
  Breadcrumbs();

  // Null if there is none to give; that stream then leaves no breadcrumbs.
  Slot* claim(StreamId stream);
  // The slot is reused once its last breadcrumb has been reported.
  void retire(Slot& slot);

  bool leave(Slot& slot, CUstream handle, Tick returned);
  // The last breadcrumb that its stream has written.
  Tick reached(const Slot& slot) const { return written(static_cast<size_t>(&slot - slots_.data())); }

  // Adds the breadcrumbs that no call has reported yet.
  void report_new(std::vector<Breadcrumb>& finished);
  // The same, but only while the slot of a stream that is gone waits for it.
  void report_retired(std::vector<Breadcrumb>& finished);
  void report_all(std::vector<Breadcrumb>& finished) const;
  // The last breadcrumb of each stream that has not reached it yet.
  void report_unfinished(std::vector<Breadcrumb>& unfinished) const;
  // The same streams, with the breadcrumb that each has reached.
  void report_busy(std::vector<BusyStream>& busy) const;

 private:
  static constexpr size_t capacity = 4096;

  Tick written(size_t slot) const;

  Mapping words_;
  CUdeviceptr words_on_device_ = 0;
  std::array<Slot, capacity> slots_;
  std::atomic<size_t> used_ = 0;
  std::atomic<bool> has_retired_ = false;
  std::mutex claiming_;
};

}  // namespace culprit
