#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdio>
#include <new>

#include "../stand_in/scenarios.h"

// A pool that gives out its memory 4 KiB at a time, and reuses none. It prints where that memory starts.
class Arena {
 public:
  Arena() {
    scenario_launch(0, 0, nullptr);
    cuMemAlloc(&next_, 16 * step);
    cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING);
    std::printf("%#llx\n", next_);
    std::fflush(stdout);
  }

  void* allocate(size_t bytes) {
    if (bytes > step) throw std::bad_alloc();
    next_ += step;
    return reinterpret_cast<void*>(next_ - step);
  }
  // The call shows in the trace when the memory went back.
  static void deallocate(void* block) { cuMemsetD8(reinterpret_cast<CUdeviceptr>(block), 0, 1); }
  CUstream stream() const { return stream_; }

 private:
  static constexpr size_t step = 4096;
  CUdeviceptr next_ = 0;
  CUstream stream_ = nullptr;
};
