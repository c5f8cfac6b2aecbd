// NVTX's memory API, by which a program describes a pool of its own. NVTX makes no-ops of the calls that get
// no function here, such as those for names and permissions.

#include "interpose/shim/nvtx_memory.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtMem.h>

#include <atomic>
#include <cstddef>

#include "interpose/shim/hooks.h"

namespace culprit {
namespace {

using Action = RegionCall::Action;

uintptr_t new_handle() {
  static constinit std::atomic<uintptr_t> last = 0;
  return last += 2;
}

void pass_on(const RegionCall& call) {
  if (const auto record = shim_hooks().region.load()) record(call);
}

// A batch says how far apart its elements are, so that they can grow in later versions.
template <class Element>
void for_each_element(const void* elements, size_t count, size_t element_size, const auto& visit) {
  if (elements == nullptr || element_size < sizeof(Element)) return;
  for (size_t index = 0; index < count; ++index)
    visit(*reinterpret_cast<const Element*>(static_cast<const std::byte*>(elements) + index * element_size),
          index);
}

nvtxMemHeapHandle_t register_heap(nvtxDomainHandle_t, const nvtxMemHeapDesc_t* heap) {
  const bool is_layout = heap != nullptr && heap->usage == NVTX_MEM_HEAP_USAGE_TYPE_LAYOUT;
  return reinterpret_cast<nvtxMemHeapHandle_t>(new_handle() | (is_layout ? RegionCall::layout_heap : 0));
}

void empty_heap(nvtxDomainHandle_t, nvtxMemHeapHandle_t heap) {
  pass_on({.action = Action::empty_heap, .heap = reinterpret_cast<uintptr_t>(heap)});
}

void register_regions(nvtxDomainHandle_t, const nvtxMemRegionsRegisterBatch_t* batch) {
  if (batch == nullptr || batch->regionType != NVTX_MEM_TYPE_VIRTUAL_ADDRESS) return;
  const auto heap = reinterpret_cast<uintptr_t>(batch->heap);
  for_each_element<nvtxMemVirtualRangeDesc_t>(
      batch->regionDescElements, batch->regionCount, batch->regionDescElementSize,
      [&](const nvtxMemVirtualRangeDesc_t& range, size_t index) {
        const uintptr_t handle = new_handle();
        if (batch->regionHandleElementsOut != nullptr)
          batch->regionHandleElementsOut[index] = reinterpret_cast<nvtxMemRegionHandle_t>(handle);
        pass_on({Action::add, heap, handle, range.ptr, range.size});
      });
}

void resize_regions(nvtxDomainHandle_t, const nvtxMemRegionsResizeBatch_t* batch) {
  if (batch == nullptr || batch->regionType != NVTX_MEM_TYPE_VIRTUAL_ADDRESS) return;
  for_each_element<nvtxMemVirtualRangeDesc_t>(
      batch->regionDescElements, batch->regionDescCount, batch->regionDescElementSize,
      [](const nvtxMemVirtualRangeDesc_t& range, size_t) {
        pass_on({.action = Action::resize, .address = range.ptr, .size = range.size});
      });
}

void unregister_regions(nvtxDomainHandle_t, const nvtxMemRegionsUnregisterBatch_t* batch) {
  if (batch == nullptr) return;
  for_each_element<nvtxMemRegionRef_t>(
      batch->refElements, batch->refCount, batch->refElementSize,
      [&](const nvtxMemRegionRef_t& region, size_t) {
        if (batch->refType == NVTX_MEM_REGION_REF_TYPE_HANDLE) {
          pass_on({.action = Action::remove, .region = reinterpret_cast<uintptr_t>(region.handle)});
        } else {
          pass_on({.action = Action::remove, .address = region.pointer});
        }
      });
}

}  // namespace
}  // namespace culprit

// Each library calls this once for each extension of NVTX that it uses.
// NOLINTNEXTLINE(readability-identifier-naming): NVTX's name
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(
    nvtxExtModuleInfo_t* extension) {
  using namespace culprit;
  if (extension->moduleId != NVTX_EXT_MODULEID_MEM) return 1;
  if (extension->compatId != NVTX_EXT_COMPATID_MEM || extension->segmentsCount == 0 ||
      extension->segments->slotCount <= NVTX3EXT_CBID_nvtxMemRegionsUnregister) {
    shim_hooks().met_unknown_nvtx_memory = true;
    return 1;
  }
  const auto install = [&](size_t id, auto* function) {
    extension->segments->functionSlots[id] = reinterpret_cast<intptr_t>(function);
  };
  install(NVTX3EXT_CBID_nvtxMemHeapRegister, register_heap);
  install(NVTX3EXT_CBID_nvtxMemHeapUnregister, empty_heap);
  install(NVTX3EXT_CBID_nvtxMemHeapReset, empty_heap);
  install(NVTX3EXT_CBID_nvtxMemRegionsRegister, register_regions);
  install(NVTX3EXT_CBID_nvtxMemRegionsResize, resize_regions);
  install(NVTX3EXT_CBID_nvtxMemRegionsUnregister, unregister_regions);
  return 1;
}
