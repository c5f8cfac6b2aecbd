#pragma once

// What CUDA has added since the release whose headers build culprit. The names and layouts are CUDA's.

#include <cupti.h>

#include <cstring>

namespace culprit {

// NOLINTBEGIN(readability-identifier-naming)

struct cuMemcpyWithAttributesAsync_params {
  CUdeviceptr dst;
  CUdeviceptr src;
  size_t size;
  CUmemcpyAttributes* attr;
  CUstream hStream;
};

struct cuMemcpy3DWithAttributesAsync_params {
  CUDA_MEMCPY3D_BATCH_OP* op;
  unsigned long long flags;
  CUstream hStream;
};

struct cuLaunchHostFunc_v2_params {
  CUstream hStream;
  CUhostFn fn;
  void* userData;
  unsigned syncMode;
};

struct cuStreamBeginRecaptureToGraph_params {
  CUstream hStream;
  CUstreamCaptureMode mode;
  CUgraph hGraph;
  void* callbackFunc;
  void* userData;
};

using cuGraphAddNode_v3_params = cuGraphAddNode_v2_params;
using cuGraphNodeSetParams_v2_params = cuGraphNodeSetParams_params;

// The first fields of CUDA_MEMCPY_BATCH_NODE_PARAMS.
struct BatchCopyNode {
  size_t count;
  CUdeviceptr* dsts;
  CUdeviceptr* srcs;
  size_t* sizes;
  CUmemcpyAttributes* attrs;
  size_t* attrsIdxs;
  size_t numAttrs;
};

// NOLINTEND(readability-identifier-naming)

// CU_GRAPH_NODE_TYPE_MEMCPY_BATCH.
inline bool is_batch_copy(CUgraphNodeType type) { return static_cast<int>(type) == 14; }

inline BatchCopyNode batch_copy_in(const CUgraphNodeParams& node) {
  BatchCopyNode batch{};
  std::memcpy(&batch, node.reserved1, sizeof batch);
  return batch;
}

}  // namespace culprit
