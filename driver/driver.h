#pragma once

#include <cuda.h>

#include <stdexcept>
#include <string_view>

#include "capture_format/definitions.h"
#include "capture_format/result.h"

// Every driver function that culprit calls. All are in drivers from CUDA 12.4 on.
// clang-format off
#define CULPRIT_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetUuid) \
  X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuCtxGetDevice) X(cuCtxGetFlags) \
  X(cuCtxGetCurrent) X(cuCtxSetLimit) X(cuCtxSynchronize) X(cuThreadExchangeStreamCaptureMode) \
  X(cuModuleLoadData) X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleGetFunctionCount) \
  X(cuModuleEnumerateFunctions) X(cuLibraryGetModule) X(cuKernelGetFunction) X(cuFuncGetModule) \
  X(cuFuncGetName) X(cuFuncGetParamInfo) X(cuFuncSetAttribute) X(cuLaunchKernelEx) \
  X(cuMemAddressReserve) X(cuMemCreate) X(cuMemMap) X(cuMemUnmap) X(cuMemRelease) X(cuMemSetAccess) \
  X(cuMemHostAlloc) X(cuMemHostRegister) X(cuMemHostGetDevicePointer) X(cuPointerGetAttributes) \
  X(cuMemcpyAsync) X(cuMemcpy2DAsync) X(cuMemcpyDtoH) X(cuMemcpyDtoHAsync) X(cuMemcpyHtoD) \
  X(cuMemsetD8Async) X(cuMemsetD16Async) X(cuMemsetD32Async) \
  X(cuMemsetD2D8Async) X(cuMemsetD2D16Async) X(cuMemsetD2D32Async) \
  X(cuStreamCreate) X(cuStreamCreateWithPriority) X(cuStreamGetFlags) X(cuStreamIsCapturing) \
  X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamWriteValue64) X(cuEventCreate) X(cuEventRecord) \
  X(cuEventSynchronize) X(cuModuleLoad) X(cuMemAlloc) X(cuMemFree) X(cuMemFreeHost) X(cuMemGetInfo) \
  X(cuFuncLoad) X(cuFuncGetAttribute) X(cuStreamGetCaptureInfo) X(cuGraphGetNodes) X(cuGraphGetEdges) X(cuGraphNodeGetType) \
  X(cuGraphKernelNodeGetParams) X(cuGraphKernelNodeGetAttribute) X(cuGraphMemcpyNodeGetParams) \
  X(cuGraphMemsetNodeGetParams) X(cuGraphChildGraphNodeGetGraph) X(cuGraphEventRecordNodeGetEvent) \
  X(cuGraphEventWaitNodeGetEvent) X(cuGraphMemAllocNodeGetParams) X(cuGraphMemFreeNodeGetParams)
// clang-format on

namespace culprit {

// cuda.h renames some functions to their current version, and so the members too.
struct Driver {
#define CULPRIT_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  CULPRIT_DRIVER_FUNCTIONS(CULPRIT_DECLARE)
#undef CULPRIT_DECLARE
  // Null before CUDA 13.2, whose graphs have no kind of node that needs it.
  CUresult (*cuGraphNodeGetParams)(CUgraphNode,
                                   CUgraphNodeParams*) = nullptr;  // NOLINT(readability-identifier-naming)
};

// Loads the driver on first use. Throws CannotTell where there is none, or it is too old.
const Driver& cuda();

struct DriverError : std::runtime_error {
  DriverError(Result code, std::string_view doing);
  Result result;
};

// `doing` completes "while ...".
inline void check(CUresult result, std::string_view doing) {
  if (result != CUDA_SUCCESS) throw DriverError(Result{result}, doing);
}

inline void wait_for_gpu() { check(cuda().cuCtxSynchronize(), "waiting for the GPU"); }

// In the default mode, many calls would invalidate a graph capture on another thread.
class RelaxedCapture {
 public:
  RelaxedCapture() { cuda().cuThreadExchangeStreamCaptureMode(&other_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange_(&other_); }

 private:
  decltype(&::cuThreadExchangeStreamCaptureMode) exchange_ = cuda().cuThreadExchangeStreamCaptureMode;
  CUstreamCaptureMode other_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

Gpu describe_gpu(CUdevice device);

// The host's memory beside the GPU. A job may be barred from the other NUMA nodes.
CUmemLocation host_memory_near(CUdevice device);

}  // namespace culprit
