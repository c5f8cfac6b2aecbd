#pragma once

// What the stand-in's CUPTI tells its driver.

#include <cupti.h>

#include <array>
#include <atomic>

namespace stand_in {

// Those of CUDA 13.5's that the header lacks.
constexpr CUpti_CallbackId begins_recapture = 846;
constexpr CUpti_CallbackId adds_node_v3 = 863;
constexpr CUpti_CallbackId callback_count = 877;

struct Subscription {
  std::atomic<CUpti_CallbackFunc> callback;
  std::atomic<void*> user_data;
  std::array<std::atomic<bool>, callback_count> enabled;
};

__attribute__((visibility("default"))) Subscription& subscription();

// Null for a call that fires no callback.
constexpr const char* callback_name(CUpti_CallbackId id) {
#define STAND_IN_NAME(name) \
  case CUPTI_DRIVER_TRACE_CBID_##name: return #name
  switch (id) {
    STAND_IN_NAME(cuCtxGetDevice);
    STAND_IN_NAME(cuCtxSynchronize);
    STAND_IN_NAME(cuGetProcAddress_v2);
    STAND_IN_NAME(cuLaunchKernel);
    STAND_IN_NAME(cuMemcpyBatchAsync_v2);
    STAND_IN_NAME(cuLaunchKernelEx);
    STAND_IN_NAME(cuMemAlloc_v2);
    STAND_IN_NAME(cuMemFree_v2);
    STAND_IN_NAME(cuMemGetInfo_v2);
    STAND_IN_NAME(cuMemcpyDtoH_v2);
    STAND_IN_NAME(cuMemcpyHtoD_v2);
    STAND_IN_NAME(cuMemcpyPeerAsync);
    STAND_IN_NAME(cuIpcGetMemHandle);
    STAND_IN_NAME(cuMemsetD8_v2);
    STAND_IN_NAME(cuStreamCreate);
    STAND_IN_NAME(cuStreamSynchronize);
    STAND_IN_NAME(cuEventCreate);
    STAND_IN_NAME(cuEventQuery);
    STAND_IN_NAME(cuEventRecord);
    STAND_IN_NAME(cuStreamQuery);
    STAND_IN_NAME(cuMemHostAlloc);
    STAND_IN_NAME(cuMemsetD8Async);
    STAND_IN_NAME(cuStreamBeginCapture_v2);
    STAND_IN_NAME(cuStreamEndCapture);
    STAND_IN_NAME(cuGraphAddChildGraphNode);
    STAND_IN_NAME(cuGraphClone);
    STAND_IN_NAME(cuGraphExecMemsetNodeSetParams);
    STAND_IN_NAME(cuGraphExecUpdate_v2);
    STAND_IN_NAME(cuGraphInstantiateWithFlags);
    STAND_IN_NAME(cuGraphLaunch);
    STAND_IN_NAME(cuGraphMemsetNodeSetParams);
    STAND_IN_NAME(cuGraphExecNodeSetParams);
    STAND_IN_NAME(cuLaunchHostFunc_v2);
    STAND_IN_NAME(cuMemcpy3DBatchAsync_v2);
    STAND_IN_NAME(cuMemcpy3DWithAttributesAsync);
    STAND_IN_NAME(cuMemcpyWithAttributesAsync);
    case begins_recapture: return "cuStreamBeginRecaptureToGraph";
    case adds_node_v3: return "cuGraphAddNode_v3";
    default: return nullptr;
  }
#undef STAND_IN_NAME
}

}  // namespace stand_in
