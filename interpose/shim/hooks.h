#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace culprit {

// What a pool did with one of its blocks. The enums mirror the trace's, which the shim cannot include.
struct BlockReport {
  enum class Event { made, held_back, freed, resized, unknown_layout };
  enum class Pool { pytorch = 1, pytorch_pinned, rmm, cupy, nvtx };

  Event event{};
  Pool pool = Pool::pytorch;
  const void* address = nullptr;
  // As the program asked for it.
  uint64_t size = 0;
  // A CUstream, which may be dead. Null is the legacy stream.
  std::optional<void*> stream;
  // For a pool that is private to graphs. The recorder sees for itself whether the stream is capturing.
  bool for_graph = false;
};

struct RegionCall;

// What passes between the shim, which sees the program's own calls, and the recorder, which loads later.
struct ShimHooks {
  // The calling thread's open NVTX ranges, outermost first.
  const char* (*nvtx_range)() = nullptr;
  // Null until the recorder has started, and in flight mode. It may be called under a pool's lock.
  std::atomic<void (*)(const BlockReport&)> block = nullptr;
  // Likewise. What PyTorch's device allocator tells its profiler; the size is negative for a free.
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
