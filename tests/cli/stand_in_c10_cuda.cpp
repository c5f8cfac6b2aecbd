// As much of PyTorch's device allocator as the recorder meets: its names, its entries and their order.
// RELEASE_moved has other places for the entry's fields and for the virtual function, and RELEASE_unknown has
// an entry with no size.

#include <cuda.h>
#include <x86intrin.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#define EXPORT __attribute__((visibility("default")))

// NOLINTBEGIN(readability-identifier-naming): PyTorch's names

namespace c10 {

struct Device {
  int8_t type;
  int8_t index;
};

EXPORT void reportMemoryUsageToProfiler(void* address, int64_t size, size_t, size_t, Device device);

namespace cuda::CUDACachingAllocator {

struct TraceEntry {
  enum Action { alloc, free_requested, free_completed, segment_alloc, annotate = 9 };
  Action action{};
  int8_t device = 0;
#ifdef RELEASE_moved
  CUstream stream = nullptr;
  std::array<void*, 3> context{};
  size_t size = 0;
  CUdeviceptr address = 0;
#else
  CUdeviceptr address = 0;
  std::array<void*, 2> context{};
  CUstream stream = nullptr;
  size_t size = 0;
#endif
  std::array<uint64_t, 2> pool{};
  uint64_t time = __rdtsc();
  // As in the unused bytes of a string.
  size_t leftover = 0;
};

namespace Native {

struct Block {
  size_t size = 0;
  CUstream stream = nullptr;
  uint64_t pool = 0;
  size_t rounded() const { return (size + 511) / 512 * 512; }
};

class NativeCachingAllocator {
 public:
#ifdef RELEASE_moved
  virtual void emptyCache() { __builtin_trap(); }
#endif
  virtual void attachAllocatorTraceTracker(std::function<void(const TraceEntry&)> tracker) {
    trackers_.push_back(std::move(tracker));
  }

  CUdeviceptr malloc(Block block) {
    process_events();
    if (next_ == 0) {
      cuMemAlloc(&next_, segment_size);
      tell(TraceEntry::segment_alloc, next_, {segment_size});
    }
    const CUdeviceptr address = next_;
    next_ += block.rounded();
    blocks_[address] = block;
    tell(TraceEntry::alloc, address, block);
    report(address, static_cast<int64_t>(block.rounded()));
    return address;
  }

  void free(CUdeviceptr address, CUstream other_user) {
    const Block block = blocks_.at(address);
    tell(TraceEntry::annotate, address, block);
    tell(TraceEntry::free_requested, address, block);
    if (other_user != nullptr) {
      cuEventCreate(&held_[address], 0);
      cuEventRecord(held_[address], other_user);
    } else {
      tell(TraceEntry::free_completed, address, block);
    }
    report(address, -static_cast<int64_t>(block.rounded()));
  }

  void process_events() {
    if (callback != nullptr) callback();
    std::erase_if(held_, [this](const auto& held) {
      if (cuEventQuery(held.second) != CUDA_SUCCESS) return false;
      tell(TraceEntry::free_completed, held.first, blocks_.at(held.first));
      return true;
    });
  }

  // As an observer of PyTorch's is.
  void (*callback)() = nullptr;

 private:
  static constexpr size_t segment_size = size_t{2} << 20;

  static void report(CUdeviceptr address, int64_t size) {
    reportMemoryUsageToProfiler(reinterpret_cast<void*>(address), size, 0, 0, {1, 0});
  }

  void tell(TraceEntry::Action action, CUdeviceptr address, Block block) {
    TraceEntry entry{action};
    entry.address = address;
    entry.stream = block.stream;
#ifndef RELEASE_unknown
    entry.size = block.size;
#endif
    entry.pool = {0, block.pool};
    entry.leftover = block.rounded();
    for (const auto& tracker : trackers_) tracker(entry);
  }

  std::vector<std::function<void(const TraceEntry&)>> trackers_;
  CUdeviceptr next_ = 0;
  std::map<CUdeviceptr, Block> blocks_;
  std::map<CUdeviceptr, CUevent> held_;
};

static NativeCachingAllocator allocator;

}  // namespace Native

EXPORT void* allocator = &Native::allocator;

}  // namespace cuda::CUDACachingAllocator
}  // namespace c10

// NOLINTEND(readability-identifier-naming)

namespace pool = c10::cuda::CUDACachingAllocator;

extern "C" {

EXPORT CUdeviceptr make_tensor(size_t size, CUstream stream, uint64_t private_pool) {
  return pool::Native::allocator.malloc({size, stream, private_pool});
}
EXPORT void free_tensor(CUdeviceptr address, CUstream other_user) {
  pool::Native::allocator.free(address, other_user);
}
EXPORT void observe(void (*callback)()) { pool::Native::allocator.callback = callback; }
EXPORT void change_allocator(void* other) { pool::allocator = other; }

// As torch.Event does, from the allocator's library.
EXPORT int query_event(CUevent event) { return cuEventQuery(event); }

// As with caching off.
EXPORT CUdeviceptr make_uncached(size_t size) {
  CUdeviceptr address = 0;
  cuMemAlloc(&address, size);
  return address;
}
}
