#pragma once

#include <atomic>
#include <cstdint>

namespace culprit {

// What passes between the shim, which sees the program's own calls, and the recorder, which loads later.
struct ShimHooks {
  // The calling thread's open NVTX ranges, outermost first.
  const char* (*nvtx_range)() = nullptr;
  // Set by the recorder. The size is negative for a free.
  std::atomic<void (*)(void* address, int64_t size)> tensor = nullptr;
};

// These are the shim's.
ShimHooks& shim_hooks();
const char* open_nvtx_ranges();

}  // namespace culprit
