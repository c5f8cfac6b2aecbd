#include <algorithm>
#include <cstring>

#include "capture_format/order/graph_expansion.h"
#include "interpose/translate/graph_nodes.h"

namespace culprit {
namespace {

constexpr auto added_node = [](Call& call, const auto& p) {
  call.recorder.graphs().set_origin(*p.phGraphNode,
                                    {call.recorder.stack_of(call).id, call.operation.entered});
};

void added_child(Call& call, const cuGraphAddChildGraphNode_params& p) {
  copy_origins(call.recorder.graphs(), p.childGraph, child_graph_of(*p.phGraphNode));
}

constexpr auto added_any = [](Call& call, const auto& p) {
  added_node(call, p);
  if (CUgraph child = child_graph_of(*p.phGraphNode))
    copy_origins(call.recorder.graphs(), p.nodeParams->graph.graph, child);
};

void cloned(Call& call, const cuGraphClone_params& p) {
  copy_origins(call.recorder.graphs(), p.originalGraph, *p.phGraphClone);
}

constexpr auto gave_arguments = [](Call& call, const auto& p) {
  Graphs& graphs = call.recorder.graphs();
  graphs.set_origin(p.hNode, {graphs.origin_of(p.hNode).stack, call.operation.entered});
};

void destroying_graph(Call& call, const cuGraphDestroy_params& p) {
  call.keep = Call::Keep::if_fatal;
  forget_origins(call.recorder.graphs(), p.hGraph);
}

void destroying_node(Call& call, const cuGraphDestroyNode_params& p) {
  call.keep = Call::Keep::if_fatal;
  forget_origins(call.recorder.graphs(), p.hNode);
}

constexpr auto instantiated = [](Call& call, const auto& p) {
  call.recorder.graphs().add(*p.phGraphExec, read_graph(call, p.hGraph));
};

constexpr auto updated = [](Call& call, const auto& p) {
  call.recorder.graphs().update(p.hGraphExec, read_graph(call, p.hGraph));
};

void destroying(Call& call, const cuGraphExecDestroy_params& p) {
  call.recorder.graphs().remove(p.hGraphExec);
  call.keep = Call::Keep::if_fatal;
}

void set_work(Call& call, const auto& p, Body work) {
  call.recorder.graphs().change_node(p.hGraphExec, p.hNode, [&](LiveNode& node) {
    // Setting a kernel's parameters leaves its attributes as they were.
    auto* launch = std::get_if<Launch>(&work);
    if (const auto* former = std::get_if<Launch>(&node.body); former != nullptr && launch != nullptr) {
      launch->attributes = former->attributes;
    }
    node.body = std::move(work);
    node.origin.captured = call.operation.entered;
  });
}

void set_children(Call& call, const auto& p, CUgraph graph) {
  std::vector<LiveNode> children = read_graph(call, graph);
  call.recorder.graphs().change_node(p.hGraphExec, p.hNode,
                                     [&](LiveNode& node) { take_work(node.children, std::move(children)); });
}

// Each version of these structs begins with the fields of the one before.
CUDA_KERNEL_NODE_PARAMS as_kernel_parameters(const auto& given) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  std::memcpy(&parameters, &given, std::min(sizeof parameters, sizeof given));
  return parameters;
}

constexpr auto set_kernel = [](Call& call, const auto& p) {
  set_work(call, p, kernel_node(call, as_kernel_parameters(*p.nodeParams)));
};

void set_copy(Call& call, const cuGraphExecMemcpyNodeSetParams_params& p) {
  set_work(call, p, copy_node(*p.copyParams));
}
void set_memset(Call& call, const cuGraphExecMemsetNodeSetParams_params& p) {
  set_work(call, p, memset_node(*p.memsetParams));
}
void set_child(Call& call, const cuGraphExecChildGraphNodeSetParams_params& p) {
  set_children(call, p, p.childGraph);
}

template <EventCall::Action action>
constexpr auto set_event = [](Call& call, const auto& p) {
  set_work(call, p, EventCall{action, call.recorder.handles().event(p.event)});
};

void set_any(Call& call, const cuGraphExecNodeSetParams_params& p) {
  const CUgraphNodeParams& node = *p.nodeParams;
  const auto& fill = node.memset;
  const auto event = [&](EventCall::Action action, CUevent handle) {
    return EventCall{action, call.recorder.handles().event(handle)};
  };
  if (is_batch_copy(node.type)) return set_work(call, p, batch_copy_node(node));
  switch (node.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      set_work(call, p, kernel_node(call, as_kernel_parameters(node.kernel)));
      break;
    case CU_GRAPH_NODE_TYPE_MEMCPY: set_work(call, p, copy_node(node.memcpy.copyParams)); break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
      set_work(call, p,
               memset_node({fill.dst, fill.pitch, fill.value, fill.elementSize, fill.width, fill.height}));
      break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      set_work(call, p, event(EventCall::Action::record, node.eventRecord.event));
      break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      set_work(call, p, event(EventCall::Action::wait, node.eventWait.event));
      break;
    case CU_GRAPH_NODE_TYPE_GRAPH: set_children(call, p, node.graph.graph); break;
    // A graph with any other kind of node is a gap already.
    default: break;
  }
}

void set_enabled(Call& call, const cuGraphNodeSetEnabled_params& p) {
  call.recorder.graphs().change_node(p.hGraphExec, p.hNode,
                                     [&](LiveNode& node) { node.enabled = p.isEnabled != 0; });
}

void launching(Call& call, const cuGraphLaunch_params& p) {
  call.recorder.streams().use(call, p.hStream);
  call.rule_kind = CallKind::launch;
  if (call.keep == Call::Keep::never) return;
  const auto version = call.recorder.graphs().version(p.hGraph);
  if (!version->gap.empty()) {
    // It keeps its place in the stream, so that `explain` can blame it.
    call.operation.body = Gap{version->gap};
    return;
  }
  call.operation.body = version->launch;
  call.recorder.save_host_writes(call, version->pointers, version->sources);
}

// An upload runs nothing, but its stream waits for the graph's earlier launches.
void uploading(Call& call, const cuGraphUpload_params& p) {
  call.recorder.streams().use(call, p.hStream);
  call.at_return = nullptr;
  const GraphExecId exec = call.recorder.graphs().version(p.hGraph)->launch.exec;
  call.operation.body = EventCall{EventCall::Action::wait, end_of_last_launch(exec)};
}

void instantiating(Call& call, const cuGraphInstantiateWithParams_params& p) {
  if (p.instantiateParams == nullptr ||
      (p.instantiateParams->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) == 0) {
    call.keep = Call::Keep::if_fatal;
    return;
  }
  // A new graph has no launches for its upload to follow, so that only takes a place in the stream.
  call.recorder.streams().use(call, p.instantiateParams->hUploadStream);
  call.at_return = nullptr;
}

constexpr std::array table{
    CULPRIT_ON_BOTH(cuGraphAddKernelNode, keep_if_fatal, added_node),
    CULPRIT_ON_BOTH(cuGraphAddKernelNode_v2, keep_if_fatal, added_node),
    CULPRIT_ON_BOTH(cuGraphAddMemcpyNode, keep_if_fatal, added_node),
    CULPRIT_ON_BOTH(cuGraphAddMemsetNode, keep_if_fatal, added_node),
    CULPRIT_ON_BOTH(cuGraphAddMemAllocNode, keep_if_fatal, added_node),
    CULPRIT_ON_BOTH(cuGraphAddMemFreeNode, keep_if_fatal, added_node),
    CULPRIT_ON_BOTH(cuGraphAddNode, keep_if_fatal, added_any),
    CULPRIT_ON_BOTH(cuGraphAddNode_v2, keep_if_fatal, added_any),
    CULPRIT_ON_BOTH(cuGraphAddNode_v3, keep_if_fatal, added_any),
    CULPRIT_ON_BOTH(cuGraphAddChildGraphNode, keep_if_fatal, added_child),
    CULPRIT_ON_BOTH(cuGraphClone, keep_if_fatal, cloned),
    CULPRIT_ON_BOTH(cuGraphKernelNodeSetParams, keep_if_fatal, gave_arguments),
    CULPRIT_ON_BOTH(cuGraphKernelNodeSetParams_v2, keep_if_fatal, gave_arguments),
    CULPRIT_ON_BOTH(cuGraphMemcpyNodeSetParams, keep_if_fatal, gave_arguments),
    CULPRIT_ON_BOTH(cuGraphMemsetNodeSetParams, keep_if_fatal, gave_arguments),
    CULPRIT_ON_BOTH(cuGraphNodeSetParams, keep_if_fatal, gave_arguments),
    CULPRIT_ON_BOTH(cuGraphNodeSetParams_v2, keep_if_fatal, gave_arguments),
    CULPRIT_ON_ENTRY(cuGraphDestroy, destroying_graph),
    CULPRIT_ON_ENTRY(cuGraphDestroyNode, destroying_node),
    CULPRIT_ON_BOTH(cuGraphInstantiate, keep_if_fatal, instantiated),
    CULPRIT_ON_BOTH(cuGraphInstantiate_v2, keep_if_fatal, instantiated),
    CULPRIT_ON_BOTH(cuGraphInstantiateWithFlags, keep_if_fatal, instantiated),
    CULPRIT_ON_BOTH(cuGraphInstantiateWithParams, instantiating, instantiated),
    CULPRIT_ON_BOTH(cuGraphExecUpdate, keep_if_fatal, updated),
    CULPRIT_ON_BOTH(cuGraphExecUpdate_v2, keep_if_fatal, updated),
    CULPRIT_ON_BOTH(cuGraphExecKernelNodeSetParams, keep_if_fatal, set_kernel),
    CULPRIT_ON_BOTH(cuGraphExecKernelNodeSetParams_v2, keep_if_fatal, set_kernel),
    CULPRIT_ON_BOTH(cuGraphExecMemcpyNodeSetParams, keep_if_fatal, set_copy),
    CULPRIT_ON_BOTH(cuGraphExecMemsetNodeSetParams, keep_if_fatal, set_memset),
    CULPRIT_ON_BOTH(cuGraphExecChildGraphNodeSetParams, keep_if_fatal, set_child),
    CULPRIT_ON_BOTH(cuGraphExecEventRecordNodeSetEvent, keep_if_fatal, set_event<EventCall::Action::record>),
    CULPRIT_ON_BOTH(cuGraphExecEventWaitNodeSetEvent, keep_if_fatal, set_event<EventCall::Action::wait>),
    CULPRIT_ON_BOTH(cuGraphExecNodeSetParams, keep_if_fatal, set_any),
    CULPRIT_ON_BOTH(cuGraphNodeSetEnabled, keep_if_fatal, set_enabled),
    CULPRIT_ON_ENTRY(cuGraphExecDestroy, destroying),
    CULPRIT_ON_ENTRY(cuGraphUpload, uploading),
    CULPRIT_ON_ENTRY(cuGraphLaunch, launching),
};

}  // namespace

std::span<const Translation> graph_translations() { return table; }

}  // namespace culprit
