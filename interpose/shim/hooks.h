#pragma once

#include <atomic>
#include <cstdint>

namespace culprit {

struct RegionCall;

// What passes between the shim, which sees the program's own calls, and the recorder, which loads later.
struct ShimHooks {
  // The calling thread's open NVTX ranges, outermost first.
  const char* (*nvtx_range)() = nullptr;
  // Null until the recorder has started, and in flight mode. What PyTorch's device allocator tells its
  // profiler; the size is negative for a free.
  std::atomic<void (*)(const void* address, int64_t size)> pytorch_report = nullptr;
  // Likewise, for NVTX's memory API.
  std::atomic<void (*)(const RegionCall&)> region = nullptr;
  // Whether the program uses a version of that API which the shim does not know.
  std::atomic<bool> met_unknown_nvtx_memory = false;
};

// These are the shim's.
ShimHooks& shim_hooks();
const char* open_nvtx_ranges();

}  // namespace culprit
