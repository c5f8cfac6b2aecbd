#include "interpose/call_table.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/search.h"
#include "interpose/translate/translations.h"

namespace culprit {
namespace {

// clang-format off
constexpr auto unsupported = std::to_array<const char*>({
    // Other processes, GPUs and interfaces, which act unseen.
    "cuIpc*", "cuMemPoolImport*", "cuMemPoolExport*", "cuMemImport*", "cuMemExport*", "cuMulticast*",
    "cuMemPeer*", "cuMemcpy*Peer*", "cu*External*", "cuSemaphore*", "cuGraphics*",
    "cuGL*", "cuWGL*", "cuEGL*", "cuD3D*", "cuVDPAU*", "cuNV*", "cuNN*", "cuEventCreateFrom*", "cu*Cig",
    "cuFlushGPUDirectRDMAWrites", "cuCheckpoint*", "cuMemGetHandleForAddressRange",
    // Arrays and textures.
    "cuArray*", "cuMipmappedArray*", "cuTex*", "cuSurf*", "cuMemMapArrayAsync", "cuMemcpyAto*", "cuMemcpy?toA*",
    // Orders that the rules do not have.
    "cuStreamWaitValue*", "cuStreamBatchMemOp", "cuCtxRecordEvent", "cuCtxWaitEvent", "cuGreenCtx*",
    "cuCtxFromGreenCtx", "cuDevSmResource*", "cuDevResource*", "cuStreamSetFlags", "cuSubgrid*", "cuMultiKernel*",
    "cuLaunchCooperativeKernelMultiDevice", "cuGraphLaunchWithArguments", "cuGraphExec*SetParams",
    "cuGraphCreateWithArguments", "cuGraphNodeAddRelocation",
    // Other ways to move or lose bytes.
    "cuMemBatchDecompressAsync", "cuMemDiscard*",
    // Addresses that a replay cannot give back.
    "cuLibraryGetManaged", "cuLibraryGetUnifiedFunction",
    // From before CUDA 4.
    "cu64*", "cuParamSet*", "cuFuncSetBlockShape", "cuFuncSetSharedSize", "cuLaunch", "cuLaunchGrid*",
});

// By name and never by pattern, so that a call that CUDA adds is a gap until someone has looked at it.
constexpr auto harmless = std::to_array<std::string_view>({
    // Questions.
    "cuCtxGetApiVersion", "cuCtxGetCacheConfig", "cuCtxGetCurrent", "cuCtxGetDevResource", "cuCtxGetDevice",
    "cuCtxGetExecAffinity", "cuCtxGetFlags", "cuCtxGetId", "cuCtxGetLimit", "cuCtxGetSharedMemConfig",
    "cuCtxGetStreamPriorityRange", "cuDeviceCanAccessPeer", "cuDeviceComputeCapability", "cuDeviceGet",
    "cuDeviceGetAttribute", "cuDeviceGetByPCIBusId", "cuDeviceGetCount", "cuDeviceGetDefaultMemPool",
    "cuDeviceGetDevResource", "cuDeviceGetExecAffinitySupport", "cuDeviceGetGraphMemAttribute",
    "cuDeviceGetHostAtomicCapabilities", "cuDeviceGetLuid", "cuDeviceGetMemPool", "cuDeviceGetName",
    "cuDeviceGetNvSciSyncAttributes", "cuDeviceGetP2PAtomicCapabilities", "cuDeviceGetP2PAttribute",
    "cuDeviceGetPCIBusId", "cuDeviceGetProperties", "cuDeviceGetTexture1DLinearMaxWidth", "cuDeviceGetUuid",
    "cuDevicePrimaryCtxGetState", "cuDriverGetGpuCodeIsaVersion", "cuDriverGetVersion", "cuFuncGetDeviceCodeInfo",
    "cuFuncGetModule", "cuFuncGetName", "cuFuncGetParamCount", "cuFuncGetParamInfo", "cuFuncIsLoaded",
    "cuGetErrorName", "cuGetErrorString", "cuGetExportTable", "cuGetProcAddress", "cuInit",
    "cuKernelGetDeviceCodeInfo", "cuKernelGetLibrary", "cuKernelGetName", "cuKernelGetParamCount",
    "cuKernelGetParamInfo", "cuLibraryEnumerateKernels", "cuLibraryGetKernel", "cuLibraryGetKernelCount",
    "cuMemGetAccess", "cuMemGetAddressRange", "cuMemGetAllocationGranularity",
    "cuMemGetAllocationPropertiesFromHandle", "cuMemGetDefaultMemPool", "cuMemGetMemPool",
    "cuMemHostGetDevicePointer", "cuMemHostGetFlags", "cuMemPoolGetAccess", "cuMemPoolGetAttribute",
    "cuMemRangeGetAttribute", "cuMemRangeGetAttributes", "cuModuleEnumerateFunctions", "cuModuleGetFunctionCount",
    "cuModuleGetLoadingMode", "cuModuleGetSurfRef", "cuModuleGetTexRef", "cuOccupancyAvailableDynamicSMemPerBlock",
    "cuOccupancyMaxActiveBlocksPerMultiprocessor", "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    "cuOccupancyMaxActiveClusters", "cuOccupancyMaxPotentialBlockSize", "cuOccupancyMaxPotentialBlockSizeWithFlags",
    "cuOccupancyMaxPotentialClusterSize", "cuPointerGetAttribute", "cuPointerGetAttributes", "cuStreamGetAttribute",
    "cuStreamGetCaptureInfo", "cuStreamGetCtx", "cuStreamGetDevResource", "cuStreamGetDevice", "cuStreamGetFlags",
    "cuStreamGetGreenCtx", "cuStreamGetId", "cuStreamGetPriority", "cuStreamIsCapturing",
    "cuDeviceGetCliqueCount", "cuDeviceGetCliqueInfo", "cuDeviceGetFabricClusterUuid", "cuMemGetLocationInfo",
    // Contexts and code are seen when they are used, and through CUPTI's resource callbacks.
    "cuBinaryFree", "cuCompilePtx", "cuCtxAttach", "cuCtxCreate", "cuCtxDestroy", "cuCtxDetach",
    "cuCtxDisablePeerAccess", "cuCtxPopCurrent", "cuCtxPushCurrent", "cuCtxSetCurrent", "cuDevicePrimaryCtxRelease",
    "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRetain", "cuFuncLoad", "cuLinkAddData", "cuLinkAddFile",
    "cuLinkComplete", "cuLinkCreate", "cuLinkDestroy",
    // What one GPU then does in another's memory shows in its copies and pointers.
    "cuCtxEnablePeerAccess",
    // Hints, and settings that are read back where they matter. None is queued in a stream or was seen to wait.
    "cuCtxResetPersistingL2Cache", "cuCtxSetCacheConfig", "cuCtxSetFlags", "cuCtxSetSharedMemConfig",
    "cuDeviceGraphMemTrim", "cuDevicePrimaryCtxSetFlags", "cuDeviceSetGraphMemAttribute", "cuDeviceSetMemPool",
    "cuFuncSetCacheConfig", "cuFuncSetSharedMemConfig", "cuKernelSetCacheConfig", "cuMemAdvise", "cuMemPoolCreate",
    "cuMemPoolDestroy", "cuMemPoolSetAccess", "cuMemPoolSetAttribute", "cuMemPoolTrimTo", "cuMemSetMemPool",
    "cuPointerSetAttribute", "cuStreamCopyAttributes", "cuStreamSetAttribute",
    // A graph is read back when it is instantiated or updated, so building one matters only then.
    "cuGraphAddBatchMemOpNode", "cuGraphAddDependencies", "cuGraphAddEmptyNode",
    "cuGraphAddEventRecordNode", "cuGraphAddEventWaitNode", "cuGraphAddHostNode", "cuGraphBatchMemOpNodeGetParams",
    "cuGraphBatchMemOpNodeSetParams", "cuGraphChildGraphNodeGetGraph",
    "cuGraphConditionalHandleCreate", "cuGraphCreate", "cuGraphDebugDotPrint",
    "cuGraphEventRecordNodeGetEvent", "cuGraphEventRecordNodeSetEvent",
    "cuGraphEventWaitNodeGetEvent", "cuGraphEventWaitNodeSetEvent", "cuGraphExecGetFlags", "cuGraphExecGetId",
    "cuGraphGetEdges", "cuGraphGetId", "cuGraphGetNodes", "cuGraphGetRootNodes", "cuGraphHostNodeGetParams",
    "cuGraphHostNodeSetParams", "cuGraphKernelNodeCopyAttributes", "cuGraphKernelNodeGetAttribute",
    "cuGraphKernelNodeGetParams", "cuGraphKernelNodeSetAttribute",
    "cuGraphMemAllocNodeGetParams", "cuGraphMemFreeNodeGetParams", "cuGraphMemcpyNodeGetParams",
    "cuGraphMemsetNodeGetParams",
    "cuGraphNodeFindInClone", "cuGraphNodeGetContainingGraph", "cuGraphNodeGetDependencies",
    "cuGraphNodeGetDependentNodes", "cuGraphNodeGetEnabled", "cuGraphNodeGetLocalId", "cuGraphNodeGetParams",
    "cuGraphNodeGetToolsId", "cuGraphNodeGetType", "cuGraphReleaseUserObject",
    "cuGraphRemoveDependencies", "cuGraphRetainUserObject", "cuStreamUpdateCaptureDependencies",
    "cuThreadExchangeStreamCaptureMode", "cuUserObjectCreate", "cuUserObjectRelease", "cuUserObjectRetain",
    // These make bytes or handles on the host, which matter only to a later call.
    "cuMemAddressFree", "cuMemAddressReserve", "cuMemRetainAllocationHandle", "cuMemSetAccess",
    "cuTensorMapEncodeIm2col", "cuTensorMapEncodeIm2colWide", "cuTensorMapEncodeTiled", "cuTensorMapReplaceAddress",
    // Tools.
    "cuCoredumpDeregisterCompleteCallback", "cuCoredumpDeregisterStartCallback", "cuCoredumpGetAttribute",
    "cuCoredumpGetAttributeGlobal", "cuCoredumpRegisterCompleteCallback", "cuCoredumpRegisterStartCallback",
    "cuCoredumpSetAttribute", "cuCoredumpSetAttributeGlobal", "cuDeviceRegisterAsyncNotification",
    "cuDeviceUnregisterAsyncNotification", "cuLogsCurrent", "cuLogsDumpToFile", "cuLogsDumpToMemory",
    "cuLogsRegisterCallback", "cuLogsUnregisterCallback", "cuProfilerInitialize",
});

// The harmless calls that go on working in a dead context. Frameworks make some of them all the time.
constexpr auto unaffected_by_faults = std::to_array<const char*>({
    "cuInit", "cuDriverGet*", "cuGet*", "cuDevice*", "cuCtxGetCurrent", "cuCtxGetDevice", "cuCtxGetId",
    "cuCtxGetApiVersion", "cuCtxGetFlags", "cuCtxSetCurrent", "cuCtxPushCurrent", "cuCtxPopCurrent", "cuCtxCreate",
    "cuCtxDestroy", "cuThreadExchangeStreamCaptureMode", "cuPointerGet*", "cuKernelGet*",
    "cuLibraryGet*", "cuMemAddressReserve", "cuTensorMap*", "cuLink*", "cuLogs*", "cuCoredump*",
});
// clang-format on

// Translated only to tie code to its module. cuDNN makes more of these calls than launches.
constexpr auto only_about_code = std::to_array<const char*>({"cuKernel?et*", "cuFunc?etAttribute"});

constexpr auto work = std::to_array<const char*>({"cuLaunch*", "cuGraphLaunch*", "cuMemcpy*", "cuMemset*"});

constexpr auto queries = std::to_array<const char*>({"cuEventQuery", "cuStreamQuery", "cuEventElapsedTime"});

bool matches(std::span<const char* const> patterns, const std::string& name) {
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

std::string_view without_version(std::string_view function) {
  return function.substr(0, function.find("_v"));
}

const Translation* find_translation(const std::function<bool(std::string_view)>& is_wanted) {
  for (const auto group :
       {code_translations(), copy_translations(), graph_translations(), launch_translations(),
        memory_translations(), stream_translations(), virtual_memory_translations()}) {
    if (const auto* found = first_with(
            group, true, [&](const Translation& translation) { return is_wanted(translation.function); }))
      return found;
  }
  return nullptr;
}

}  // namespace

DriverFunction classify(std::string_view callback) {
  DriverFunction function{.per_thread_default = callback.ends_with("_ptsz") || callback.ends_with("_ptds")};
  function.exact_name = callback;
  if (function.per_thread_default) callback.remove_suffix(5);
  function.name = without_version(callback);
  function.translation = find_translation([&](std::string_view name) { return name == callback; });
  const bool has_translated_version = find_translation([&](std::string_view name) {
                                        return without_version(name) == function.name;
                                      }) != nullptr;
  if (function.translation != nullptr) {
    function.call_class = CallClass::translated;
  } else if (has_translated_version || matches(unsupported, function.name)) {
    // Another version has other parameters.
    function.call_class = CallClass::unsupported;
  } else if (contains(harmless, function.name)) {
    function.call_class = CallClass::harmless;
  }
  function.reports_faults =
      function.call_class != CallClass::harmless || !matches(unaffected_by_faults, function.name);
  function.queues_work = matches(work, function.name);
  function.is_query = matches(queries, function.name);
  return function;
}

std::span<const std::string_view> harmless_calls() { return harmless; }

DriverFunction without_replay(DriverFunction function) {
  if (function.translation != nullptr && matches(only_about_code, function.name)) {
    function.call_class = CallClass::harmless;
    function.translation = nullptr;
  }
  // Breadcrumbs are such writes, and CUPTI would call back for each. A program's own matter only to a replay.
  if (function.exact_name == "cuStreamWriteValue64_v2") function.reports_faults = false;
  return function;
}

}  // namespace culprit
