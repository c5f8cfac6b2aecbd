// Describes a pool with NVTX's memory API. With an argument, it claims a later version of that API.

#include <dlfcn.h>
#include <nvtx3/nvToolsExtMem.h>

#include <vector>

#include "arena.h"

namespace {

using Ranges = std::vector<nvtxMemVirtualRangeDesc_t>;

template <class Struct>
Struct versioned() {
  Struct value{};
  value.extCompatID = NVTX_EXT_COMPATID_MEM;
  value.structSize = sizeof value;
  return value;
}

nvtxMemHeapHandle_t new_heap(uint32_t usage, nvtxMemVirtualRangeDesc_t range) {
  auto heap = versioned<nvtxMemHeapDesc_t>();
  heap.usage = usage;
  heap.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  heap.typeSpecificDescSize = sizeof range;
  heap.typeSpecificDesc = &range;
  return nvtxMemHeapRegister(nullptr, &heap);
}

void add(nvtxMemHeapHandle_t heap, const Ranges& ranges, nvtxMemRegionHandle_t* handles = nullptr) {
  auto batch = versioned<nvtxMemRegionsRegisterBatch_t>();
  batch.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  batch.heap = heap;
  batch.regionCount = ranges.size();
  batch.regionDescElementSize = sizeof ranges[0];
  batch.regionDescElements = ranges.data();
  batch.regionHandleElementsOut = handles;
  nvtxMemRegionsRegister(nullptr, &batch);
}

void resize(nvtxMemVirtualRangeDesc_t range) {
  auto batch = versioned<nvtxMemRegionsResizeBatch_t>();
  batch.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  batch.regionDescCount = 1;
  batch.regionDescElementSize = sizeof range;
  batch.regionDescElements = &range;
  nvtxMemRegionsResize(nullptr, &batch);
}

void remove(uint32_t type, nvtxMemRegionRef_t region) {
  auto batch = versioned<nvtxMemRegionsUnregisterBatch_t>();
  batch.refType = type;
  batch.refCount = 1;
  batch.refElementSize = sizeof region;
  batch.refElements = &region;
  nvtxMemRegionsUnregister(nullptr, &batch);
}

void claim_later_version() {
  nvtxExtModuleInfo_t extension{};
  extension.moduleId = NVTX_EXT_MODULEID_MEM;
  extension.compatId = NVTX_EXT_COMPATID_MEM + 1;
  for (int library = 0; library < 2; ++library) {
    reinterpret_cast<NvtxExtInitializeInjectionFunc_t>(
        dlsym(RTLD_DEFAULT, "InitializeInjectionNvtxExtension"))(&extension);
  }
}

}  // namespace

int main(int argc, char**) {
  if (argc > 1) {
    claim_later_version();
    const Arena arena;
    return 0;
  }
  // Before CUDA starts.
  add(NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE, {{4, &argc}});

  Arena arena;
  const char* base = static_cast<char*>(arena.allocate(4096));
  auto* heap = new_heap(NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR, {2048, base});
  auto* other = new_heap(NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR, {2048, base + 2048});
  std::vector<nvtxMemRegionHandle_t> handles(4);
  add(heap, {{10, base}, {20, base + 256}, {30, base + 512}, {0, base + 768}}, handles.data());
  add(other, {{40, base + 2048}});
  add(new_heap(NVTX_MEM_HEAP_USAGE_TYPE_LAYOUT, {40, base + 2048}), {{8, base + 2056}});
  resize({15, base});
  resize({5, base + 768});

  const auto names = versioned<nvtxMemRegionsNameBatch_t>();
  nvtxMemRegionsName(nullptr, &names);
  nvtxMemPermissionsDestroy(nullptr, nvtxMemPermissionsCreate(nullptr, 0));
  nvtxMemRegionsRegister(nullptr, nullptr);
  resize({99, base + 1024});
  remove(NVTX_MEM_REGION_REF_TYPE_POINTER, {.pointer = &argc});

  for (int time = 0; time < 2; ++time) {
    remove(NVTX_MEM_REGION_REF_TYPE_POINTER, {.pointer = base});
    remove(NVTX_MEM_REGION_REF_TYPE_HANDLE, {.handle = handles[1]});
  }
  nvtxMemHeapReset(nullptr, heap);
  add(heap, {{50, base + 512}});
  remove(NVTX_MEM_REGION_REF_TYPE_HANDLE, {.handle = handles[2]});
  nvtxMemHeapUnregister(nullptr, other);
}
