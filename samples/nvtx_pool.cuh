// A pool of the program's own, which describes its heap and its regions through NVTX's memory API.
#pragma once

#include <nvtx3/nvToolsExtMem.h>

#include "column.cuh"

namespace sample {

// Gives out one column after the other, with no space between them, and never the same one twice.
class NvtxPool {
 public:
  NvtxPool() {
    const nvtxMemVirtualRangeDesc_t range{capacity * column::bytes, arena_};
    nvtxMemHeapDesc_t heap{};
    heap.extCompatID = NVTX_EXT_COMPATID_MEM;
    heap.structSize = sizeof heap;
    heap.usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR;
    heap.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    heap.typeSpecificDescSize = sizeof range;
    heap.typeSpecificDesc = &range;
    heap_ = nvtxMemHeapRegister(domain_, &heap);
  }
  NvtxPool(const NvtxPool&) = delete;
  NvtxPool& operator=(const NvtxPool&) = delete;
  ~NvtxPool() {
    nvtxMemHeapUnregister(domain_, heap_);
    CHECK(cudaFree(arena_));
  }

  int* take() {
    if (used_ == capacity) std::abort();
    int* values = arena_ + column::rows * used_++;
    const nvtxMemVirtualRangeDesc_t range{column::bytes, values};
    nvtxMemRegionsRegisterBatch_t regions{};
    regions.extCompatID = NVTX_EXT_COMPATID_MEM;
    regions.structSize = sizeof regions;
    regions.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    regions.heap = heap_;
    regions.regionCount = 1;
    regions.regionDescElementSize = sizeof range;
    regions.regionDescElements = &range;
    nvtxMemRegionsRegister(domain_, &regions);
    return values;
  }

  // For a column that nothing uses any more.
  void give_back(const int* values) {
    const nvtxMemRegionRef_t region{.pointer = values};
    nvtxMemRegionsUnregisterBatch_t regions{};
    regions.extCompatID = NVTX_EXT_COMPATID_MEM;
    regions.structSize = sizeof regions;
    regions.refType = NVTX_MEM_REGION_REF_TYPE_POINTER;
    regions.refCount = 1;
    regions.refElementSize = sizeof region;
    regions.refElements = &region;
    nvtxMemRegionsUnregister(domain_, &regions);
  }

 private:
  static constexpr size_t capacity = 128;

  int* arena_ = unwritten_array<int>(capacity * column::rows);
  size_t used_ = 0;
  nvtxDomainHandle_t domain_ = nvtxDomainCreateA("pool");
  nvtxMemHeapHandle_t heap_ = nullptr;
};

}  // namespace sample
