#include "interpose/translate/graph_nodes.h"

#include <algorithm>
#include <queue>

#include "base/log.h"
#include "interpose/translate/launches.h"
#include "interpose/translate/regions.h"

namespace culprit {
namespace {

constexpr std::string_view reading = "reading a graph";

template <class Parameters>
Parameters ask(CUresult (*get)(CUgraphNode, Parameters*), CUgraphNode node) {
  Parameters parameters{};  // NOLINT(bugprone-invalid-enum-default-initialization): the driver fills it
  check(get(node, &parameters), reading);
  return parameters;
}

Body kernel_with_attributes(Call& call, CUgraphNode node) {
  Body body = kernel_node(call, ask(cuda().cuGraphKernelNodeGetParams, node));
  auto* launch = std::get_if<Launch>(&body);
  for (const auto id : {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                        CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE}) {
    CUlaunchAttribute attribute{.id = id};
    // Each of these is unset while its first field is zero.
    if (launch == nullptr ||
        cuda().cuGraphKernelNodeGetAttribute(node, id, &attribute.value) != CUDA_SUCCESS ||
        attribute.value.cooperative == 0) {
      continue;
    }
    if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE) {
      return Gap{"a graph that the GPU can change cannot be replayed"};
    }
    add_attribute(*launch, attribute);
  }
  return body;
}

Body work_of(Call& call, CUgraphNode node, CUgraphNodeType type) {
  const Driver& driver = cuda();
  const auto event = [&](auto get) { return call.recorder.handles().event(ask(get, node)); };
  if (is_batch_copy(type)) return batch_copy_node(ask(driver.cuGraphNodeGetParams, node));
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return kernel_with_attributes(call, node);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return copy_node(ask(driver.cuGraphMemcpyNodeGetParams, node));
    case CU_GRAPH_NODE_TYPE_MEMSET: return memset_node(ask(driver.cuGraphMemsetNodeGetParams, node));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return EventCall{EventCall::Action::record, event(driver.cuGraphEventRecordNodeGetEvent)};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return EventCall{EventCall::Action::wait, event(driver.cuGraphEventWaitNodeGetEvent)};
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return Free{MemoryKind::pool, address_of(ask(driver.cuGraphMemFreeNodeGetParams, node))};
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
      const CUDA_MEM_ALLOC_NODE_PARAMS alloc = ask(driver.cuGraphMemAllocNodeGetParams, node);
      return Alloc{MemoryKind::pool, {address_of(alloc.dptr), alloc.bytesize}};
    }
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_GRAPH: return BareCall{};
    case CU_GRAPH_NODE_TYPE_HOST: return Gap{"cuGraphLaunch of a graph with a host node cannot be replayed"};
    default:
      return Gap{
          "cuGraphLaunch of a graph with a conditional, semaphore or memory-operation node cannot be "
          "replayed"};
  }
}

// For each node, those that it follows. A programmatic edge counts as a full one.
std::vector<std::vector<uint32_t>> read_edges(CUgraph graph, const std::vector<CUgraphNode>& handles) {
  std::unordered_map<CUgraphNode, uint32_t> indices;
  for (CUgraphNode handle : handles) indices.emplace(handle, indices.size());
  size_t count = 0;
  check(cuda().cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &count), reading);
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count != 0) check(cuda().cuGraphGetEdges(graph, from.data(), to.data(), data.data(), &count), reading);
  std::vector<std::vector<uint32_t>> after(handles.size());
  for (size_t edge = 0; edge < count; ++edge) after[indices.at(to[edge])].push_back(indices.at(from[edge]));
  return after;
}

// As close to the order of creation as the edges allow.
std::vector<uint32_t> in_dependency_order(const std::vector<std::vector<uint32_t>>& after) {
  std::vector<std::vector<uint32_t>> followers(after.size());
  std::vector<size_t> unmet(after.size());
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> ready;
  for (uint32_t node = 0; node < after.size(); ++node) {
    for (const uint32_t earlier : after[node]) followers[earlier].push_back(node);
    unmet[node] = after[node].size();
    if (unmet[node] == 0) ready.push(node);
  }
  std::vector<uint32_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const uint32_t follower : followers[order.back()]) {
      if (--unmet[follower] == 0) ready.push(follower);
    }
  }
  return order;
}

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  size_t count = 0;
  check(cuda().cuGraphGetNodes(graph, nullptr, &count), reading);
  std::vector<CUgraphNode> handles(count);
  if (count != 0) check(cuda().cuGraphGetNodes(graph, handles.data(), &count), reading);
  return handles;
}

std::vector<LiveNode> read_nodes(Call& call, CUgraph graph) {
  const std::vector<CUgraphNode> handles = nodes_of(graph);
  const std::vector<std::vector<uint32_t>> after = read_edges(graph, handles);

  std::vector<LiveNode> nodes;
  std::vector<uint32_t> places(handles.size());
  for (const uint32_t index : in_dependency_order(after)) {
    CUgraphNode handle = handles[index];
    const CUgraphNodeType type = ask(cuda().cuGraphNodeGetType, handle);
    places[index] = static_cast<uint32_t>(nodes.size());
    LiveNode& node = nodes.emplace_back(
        LiveNode{handle, call.recorder.graphs().origin_of(handle), {}, work_of(call, handle, type)});
    for (const uint32_t earlier : after[index]) node.after.push_back(places[earlier]);
    std::ranges::sort(node.after);
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      node.children = read_nodes(call, ask(cuda().cuGraphChildGraphNodeGetGraph, handle));
    }
  }
  return nodes;
}

// Each node's type and edges.
auto shape_of(CUgraph graph, const std::vector<CUgraphNode>& handles) {
  std::vector<std::pair<CUgraphNodeType, std::vector<uint32_t>>> shape;
  for (std::vector<uint32_t>& after : read_edges(graph, handles)) {
    std::ranges::sort(after);
    shape.emplace_back(ask(cuda().cuGraphNodeGetType, handles[shape.size()]), std::move(after));
  }
  return shape;
}

}  // namespace

CUgraph child_graph_of(CUgraphNode node) {
  CUgraphNodeType type{};
  CUgraph child = nullptr;
  if (cuda().cuGraphNodeGetType(node, &type) == CUDA_SUCCESS && type == CU_GRAPH_NODE_TYPE_GRAPH)
    cuda().cuGraphChildGraphNodeGetGraph(node, &child);
  return child;
}

void copy_origins(Graphs& graphs, CUgraph original, CUgraph copy) {
  try {
    const std::vector<CUgraphNode> from = nodes_of(original);
    const std::vector<CUgraphNode> to = nodes_of(copy);
    if (shape_of(original, from) != shape_of(copy, to)) return;
    for (size_t index = 0; index < to.size(); ++index) {
      graphs.set_origin(to[index], graphs.origin_of(from[index]));
      if (CUgraph child = child_graph_of(to[index])) copy_origins(graphs, child_graph_of(from[index]), child);
    }
  } catch (const DriverError& problem) {
    debug_log("a copy of a graph has no origins: {}", problem.what());
  }
}

void forget_origins(Graphs& graphs, CUgraph graph) {
  try {
    for (CUgraphNode node : nodes_of(graph)) forget_origins(graphs, node);
  } catch (const DriverError& problem) {
    debug_log("a graph cannot be read before it is destroyed: {}", problem.what());
  }
}

void forget_origins(Graphs& graphs, CUgraphNode node) {
  graphs.forget_origin(node);
  if (CUgraph child = child_graph_of(node)) forget_origins(graphs, child);
}

std::vector<LiveNode> read_graph(Call& call, CUgraph graph) {
  try {
    return read_nodes(call, graph);
  } catch (const DriverError& problem) {
    return {{.body = Gap{problem.what()}}};
  }
}

Body kernel_node(Call& call, const CUDA_KERNEL_NODE_PARAMS& parameters) {
  CUfunction function =
      parameters.func != nullptr ? parameters.func : reinterpret_cast<CUfunction>(parameters.kern);
  Launch launch = describe_launch(call, function, parameters, parameters.kernelParams, parameters.extra);
  if (!call.gap.empty()) return Gap{std::exchange(call.gap, {})};
  return launch;
}

// Like a batch, a node never makes the host wait, and reads its source when it runs.
Body copy_node(const CUDA_MEMCPY3D& shape) {
  auto planes = RegionMaker().planes(shape);
  if (!planes) return Gap{"cuGraphLaunch of a copy to or from a CUDA array cannot be replayed"};
  return Copy{std::move(*planes), CallMode::async, true};
}

Body batch_copy_node(const CUgraphNodeParams& parameters) {
  const BatchCopyNode batch = batch_copy_in(parameters);
  if (batch.attrs == nullptr || batch.numAttrs == 0) return Gap{"a graph's batch copy has no attributes"};
  Copy copy{RegionMaker().members(batch), CallMode::async, true};
  // A size of 0 switches a member off.
  std::erase_if(copy.transfers, [](const Transfer& member) { return member.from.width == 0; });
  // CUDA does not say which call that would be, so the bytes could be saved at the wrong moment.
  if (std::ranges::any_of(copy.transfers, &Transfer::read_during_call))
    return Gap{"cuGraphLaunch of a batch copy that reads its source during a call cannot be replayed"};
  return copy;
}

Body memset_node(const CUDA_MEMSET_NODE_PARAMS& parameters) {
  const Region to =
      RegionMaker().region(address_of(parameters.dst), Side::device,
                           parameters.width * parameters.elementSize, parameters.height, parameters.pitch);
  return Memset{to, parameters.value, static_cast<uint8_t>(parameters.elementSize)};
}

}  // namespace culprit
