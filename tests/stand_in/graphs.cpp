// Graphs of memsets, batch copies and child graphs, with no edges, for one thread. They can be read back, but
// never run.

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

#include "callbacks.h"

using namespace stand_in;

// NOLINTBEGIN(readability-identifier-naming)

struct CUgraphNode_st {
  CUDA_MEMSET_NODE_PARAMS memset{};
  CUgraph child = nullptr;
  // Its arrays stay the caller's.
  std::optional<CUgraphNodeParams> batch_copy;
};

struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};

namespace {

struct Capture {
  CUstream stream = nullptr;
  CUgraph graph = nullptr;
  CUgraphNode last = nullptr;
} capture;

bool is_capturing(CUstream stream) { return capture.graph != nullptr && capture.stream == stream; }

CUgraph clone_of(CUgraph original) {
  auto* clone = new CUgraph_st(*original);
  for (CUgraphNode_st& node : clone->nodes) {
    if (node.child != nullptr) node.child = clone_of(node.child);
  }
  return clone;
}

}  // namespace

EXPORT cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2>(
      cuStreamBeginCapture_v2_params{stream, mode}, [](const auto& p) {
        capture = {p.hStream, new CUgraph_st};
        return CUDA_SUCCESS;
      });
}

EXPORT cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph graph, void* callback,
                                     void* data) {
  const struct {
    CUstream stream;
    CUstreamCaptureMode mode;
    CUgraph graph;
    void* callback;
    void* data;
  } arguments{stream, mode, graph, callback, data};
  return with_callbacks<begins_recapture>(
      arguments, [](const auto& p) { return answer(&capture, {p.stream, p.graph}); });
}

EXPORT cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture>(
      cuStreamEndCapture_params{stream, graph},
      [](const auto& p) { return answer(p.phGraph, std::exchange(capture, {}).graph); });
}

EXPORT cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async>(
      cuMemsetD8Async_params{to, value, size, stream}, [](const auto& p) {
        if (!is_capturing(p.hStream)) return CUDA_ERROR_NOT_SUPPORTED;
        capture.last = &capture.graph->nodes.emplace_back(CUgraphNode_st{{p.dstDevice, 0, p.uc, 1, p.N, 1}});
        return CUDA_SUCCESS;
      });
}

EXPORT cuGraphClone(CUgraph* clone, CUgraph original) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGraphClone>(
      cuGraphClone_params{clone, original},
      [](const auto& p) { return answer(p.phGraphClone, clone_of(p.originalGraph)); });
}

EXPORT cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                CUgraph child) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGraphAddChildGraphNode>(
      cuGraphAddChildGraphNode_params{node, graph, after, count, child}, [](const auto& p) {
        return answer(p.phGraphNode,
                      &p.hGraph->nodes.emplace_back(CUgraphNode_st{{}, clone_of(p.childGraph)}));
      });
}

EXPORT cuGraphAddNode_v3(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                         const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* batch_copy) {
  return with_callbacks<adds_node_v3>(
      cuGraphAddNode_v2_params{node, graph, after, edges, count, batch_copy}, [](const auto& p) {
        return answer(p.phGraphNode,
                      &p.hGraph->nodes.emplace_back(CUgraphNode_st{.batch_copy = *p.nodeParams}));
      });
}

EXPORT cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* memset) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGraphMemsetNodeSetParams>(
      cuGraphMemsetNodeSetParams_params{node, memset},
      [](const auto& p) { return answer(&p.hNode->memset, *p.nodeParams); });
}

EXPORT cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph graph, unsigned long long flags) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags>(
      cuGraphInstantiateWithFlags_params{exec, graph, flags},
      [](const auto& p) { return answer(p.phGraphExec, new_handle<CUgraphExec>()); });
}

EXPORT cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo* result) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2>(
      cuGraphExecUpdate_v2_params{exec, graph, result}, succeed);
}

EXPORT cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                      const CUDA_MEMSET_NODE_PARAMS* memset, CUcontext context) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGraphExecMemsetNodeSetParams>(
      cuGraphExecMemsetNodeSetParams_params{exec, node, memset, context}, succeed);
}

EXPORT cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams* parameters) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGraphExecNodeSetParams>(
      cuGraphExecNodeSetParams_params{exec, node, parameters}, succeed);
}

EXPORT cuGraphLaunch(CUgraphExec exec, CUstream stream) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch>(cuGraphLaunch_params{exec, stream}, succeed);
}

// The calls that only the recorder needs.

EXPORT cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return answer(status,
                is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

EXPORT cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*, CUgraph*,
                              const CUgraphNode** last, const CUgraphEdgeData**, size_t* count) {
  answer(last, &capture.last);
  answer(count, capture.last != nullptr ? 1 : 0);
  return cuStreamIsCapturing(stream, status);
}

EXPORT cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  if (nodes != nullptr)
    std::ranges::transform(graph->nodes, nodes, [](CUgraphNode_st& node) { return &node; });
  return answer(count, graph->nodes.size());
}

EXPORT cuGraphGetEdges(CUgraph, CUgraphNode*, CUgraphNode*, CUgraphEdgeData*, size_t* count) {
  return answer(count, 0);
}

EXPORT cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  if (node->batch_copy) return answer(type, node->batch_copy->type);
  return answer(type, node->child != nullptr ? CU_GRAPH_NODE_TYPE_GRAPH : CU_GRAPH_NODE_TYPE_MEMSET);
}

EXPORT cuGraphNodeGetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  return node->batch_copy ? answer(parameters, *node->batch_copy) : CUDA_ERROR_NOT_SUPPORTED;
}

EXPORT cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* memset) {
  return answer(memset, node->memset);
}

EXPORT cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) { return answer(graph, node->child); }

// NOLINTEND(readability-identifier-naming)
