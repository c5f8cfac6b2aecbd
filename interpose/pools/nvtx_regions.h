#pragma once

#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "interpose/pools/block_report.h"
#include "interpose/shim/hooks.h"
#include "interpose/shim/nvtx_memory.h"

namespace culprit {

// The regions that a program has registered with NVTX.
class NvtxRegions {
 public:
  // What the call does to blocks. One that names no known region does nothing.
  std::vector<BlockReport> apply(const RegionCall& call);

 private:
  struct Region {
    uintptr_t heap = 0;
    const void* address = nullptr;
    uint64_t size = 0;
  };

  void set_size(uintptr_t handle, uint64_t size, std::vector<BlockReport>& reports);
  void remove(uintptr_t handle, std::vector<BlockReport>& reports);

  std::mutex mutex_;
  // Handles grow with time.
  std::map<uintptr_t, Region> regions_;
  std::set<std::pair<const void*, uintptr_t>> by_address_;
  std::set<std::pair<uintptr_t, uintptr_t>> by_heap_;
};

}  // namespace culprit
