#include "interpose/call_table.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "interpose/translate/translations.h"

namespace culprit {
namespace {

// Checked before the harmless patterns, which would match them.
constexpr auto unsupported = std::to_array<const char*>(
    {"cuGraphLaunch*", "cuGraphics*", "cuMemPoolImport*", "cuMemPoolExport*", "cuLibraryGetManaged"});

// clang-format off
constexpr auto harmless = std::to_array<const char*>({
    // Questions.
    "cuInit", "cuDriverGet*", "cuGetErrorName", "cuGetErrorString", "cuGetExportTable", "cuGetProcAddress",
    "cuDeviceGet*", "cuDeviceCanAccessPeer", "cuDeviceComputeCapability", "cuDeviceTotalMem", "cuCtxGet*",
    "cuStreamGet*", "cuStreamIsCapturing", "cuMemGet*", "cuMemHostGet*", "cuMemRangeGet*", "cuPointerGet*",
    "cuModuleGet*", "cuModuleEnumerateFunctions", "cuLibraryGet*", "cuLibraryEnumerateKernels", "cuKernelGet*",
    "cuFuncGet*", "cuFuncIsLoaded", "cuOccupancy*", "cuMulticastGetGranularity",
    // Contexts and modules are seen when they are used, and through CUPTI's resource callbacks.
    "cuCtxCreate", "cuCtxDestroy", "cuCtxAttach", "cuCtxDetach", "cuCtxPushCurrent", "cuCtxPopCurrent",
    "cuCtxSetCurrent", "cuCtxSetFlags", "cuDevicePrimaryCtx*", "cuCtxEnablePeerAccess", "cuCtxDisablePeerAccess",
    "cuModuleUnload", "cuLibraryUnload", "cuFuncLoad", "cuLink*", "cuCompilePtx", "cuBinaryFree",
    // Hints, and settings that are read back where they matter.
    "cuCtxSetCacheConfig", "cuCtxSetSharedMemConfig", "cuCtxResetPersistingL2Cache", "cuFuncSetCacheConfig",
    "cuFuncSetSharedMemConfig", "cuKernelSetCacheConfig", "cuStreamSetAttribute", "cuStreamCopyAttributes",
    "cuPointerSetAttribute", "cuMemAdvise", "cuMemPrefetch*", "cuMemPool*", "cuDeviceSetMemPool", "cuMemSetMemPool",
    // These make bytes or handles on the host, which matter only to a later call.
    "cuTensorMap*", "cuGraph*", "cuUserObject*", "cuDeviceGraphMemTrim", "cuDeviceSetGraphMemAttribute",
    "cuStreamEndCapture", "cuStreamUpdateCaptureDependencies", "cuThreadExchangeStreamCaptureMode",
    "cuMemAddressReserve", "cuMemAddressFree", "cuMemCreate", "cuMemRelease",
    // Tools.
    "cuProfiler*", "cuLogs*", "cuCoredump*", "cuDeviceRegisterAsyncNotification", "cuDeviceUnregisterAsyncNotification",
});
// clang-format on

bool matches(std::span<const char* const> patterns, const std::string& name) {
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

const Translation* translation_of(std::string_view function) {
  for (const auto group : {code_translations(), copy_translations(), launch_translations(),
                           memory_translations(), stream_translations()}) {
    const auto found = std::ranges::find(group, function, &Translation::function);
    if (found != group.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

DriverFunction classify(std::string_view callback) {
  DriverFunction function{.per_thread_default = callback.ends_with("_ptsz") || callback.ends_with("_ptds")};
  if (function.per_thread_default) callback.remove_suffix(5);
  function.name = callback.substr(0, callback.find("_v"));
  function.translation = translation_of(callback);
  if (function.translation != nullptr) {
    function.call_class = CallClass::translated;
  } else if (!matches(unsupported, function.name) && matches(harmless, function.name)) {
    function.call_class = CallClass::harmless;
  }
  return function;
}

}  // namespace culprit
