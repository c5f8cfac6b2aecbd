#pragma once

#include <atomic>

#include "interpose/pools/block_report.h"
#include "interpose/pools/library.h"
#include "interpose/pools/pool_state.h"
#include "interpose/pools/pytorch_entry.h"

namespace culprit {

// PyTorch's pool of device memory. Its allocator tells a tracker of each step, with the requested size and
// the stream. Right after an allocation or a free, and still under its lock, it also reports the block to
// the profiler. That report has a fixed form, and so says what to look for in the tracker's entry.
class PyTorchDevicePool {
 public:
  explicit PyTorchDevicePool(Recorder& recorder) : state_(recorder, Pool::pytorch) {}
  bool is_recorded() const { return state_.is_recorded(); }

  void found(const Library& c10_cuda);
  // While the allocator gets memory from the driver: it is ready then, and its first block is yet to come.
  void attach(const Library& c10_cuda);
  // The program may have put an allocator of its own in the place of PyTorch's.
  void check_backend(const Library& c10_cuda);
  // The size is rounded, and negative for a free.
  void reported(const void* address, int64_t size);

 private:
  enum class Tracker { none, attaching, attached };

  void tracked(const void* entry);
  void made(const void* address, uint64_t rounded_size);
  void freed(const void* address);
  std::optional<void*> stream_in(const EntryWords& entry, EntryLayout layout);

  PoolState state_;
  std::atomic<Tracker> tracker_ = Tracker::none;
  std::atomic<EntryLayout> layout_;
  std::atomic<void* const*> backend_ = nullptr;
  std::atomic<void*> checked_backend_ = nullptr;
};

}  // namespace culprit
