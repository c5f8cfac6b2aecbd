#include "interpose/state/graphs.h"

#include <algorithm>
#include <set>

#include "interpose/host/watcher.h"

namespace culprit {
namespace {

using Indices = std::set<uint32_t>;

// Appends the nodes that do something, each after `entry` at least. Gives those that the rest all lead to.
Indices flatten(const std::vector<LiveNode>& nodes, const Indices& entry, Graph& graph) {
  std::vector<Indices> ends(nodes.size());
  std::vector<bool> is_followed(nodes.size());
  for (size_t index = 0; const LiveNode& node : nodes) {
    Indices after = node.after.empty() ? entry : Indices{};
    for (const uint32_t earlier : node.after) {
      after.insert(ends[earlier].begin(), ends[earlier].end());
      is_followed[earlier] = true;
    }
    if (node.enabled && !std::holds_alternative<BareCall>(node.body)) {
      graph.nodes.push_back(
          {node.origin.stack, {after.begin(), after.end()}, node.body, node.origin.captured});
      after = {static_cast<uint32_t>(graph.nodes.size() - 1)};
    }
    ends[index++] = flatten(node.children, after, graph);
  }
  Indices last = nodes.empty() ? entry : Indices{};
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (!is_followed[index]) last.insert(ends[index].begin(), ends[index].end());
  }
  return last;
}

GraphVersion summarize(const Graph& graph, GraphExecId exec) {
  GraphVersion version{{graph.id, exec, {.batch = true}}};
  if (graph.nodes.size() > Graph::most_nodes) version.gap = "a graph with so many nodes cannot be replayed";
  for (const GraphNode& node : graph.nodes) {
    if (const auto* gap = std::get_if<Gap>(&node.body)) version.gap = gap->reason;
    if (const auto* launch = std::get_if<Launch>(&node.body)) {
      std::ranges::copy(argument_words(*launch), std::back_inserter(version.pointers));
    }
    if (const auto* copy = std::get_if<Copy>(&node.body)) {
      std::ranges::copy(device_sources(*copy), std::back_inserter(version.sources));
      std::ranges::copy_if(
          copy->transfers, std::back_inserter(version.launch.host_copies.transfers),
          [](const Transfer& transfer) { return transfer.from.on_host() || transfer.to.on_host(); });
    }
  }
  return version;
}

LiveNode* find_node(std::vector<LiveNode>& nodes, CUgraphNode handle) {
  for (LiveNode& node : nodes) {
    if (LiveNode* found = node.handle == handle ? &node : find_node(node.children, handle)) return found;
  }
  return nullptr;
}

LiveNode unknown_change() {
  return {.body = Gap{"a graph was changed in a way that the recorder could not follow"}};
}

}  // namespace

void take_work(std::vector<LiveNode>& nodes, std::vector<LiveNode> from) {
  if (!std::ranges::equal(nodes, from, {}, &LiveNode::after, &LiveNode::after)) {
    nodes.push_back(unknown_change());
    return;
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    nodes[index].origin = from[index].origin;
    nodes[index].body = std::move(from[index].body);
    take_work(nodes[index].children, std::move(from[index].children));
  }
}

void Graphs::set_origin(CUgraphNode node, NodeOrigin origin) {
  const std::scoped_lock lock(mutex_);
  origins_[node] = origin;
}

NodeOrigin Graphs::origin_of(CUgraphNode node) {
  const std::scoped_lock lock(mutex_);
  const auto found = origins_.find(node);
  return found == origins_.end() ? NodeOrigin{} : found->second;
}

void Graphs::forget_origin(CUgraphNode node) {
  const std::scoped_lock lock(mutex_);
  origins_.erase(node);
}

void Graphs::add(CUgraphExec handle, std::vector<LiveNode> nodes) {
  const std::scoped_lock lock(mutex_);
  execs_[handle] = {GraphExecId{++last_exec_}, std::move(nodes)};
}

void Graphs::remove(CUgraphExec handle) {
  const std::scoped_lock lock(mutex_);
  execs_.erase(handle);
}

void Graphs::update(CUgraphExec handle, std::vector<LiveNode> nodes) {
  const std::scoped_lock lock(mutex_);
  Exec& exec = execs_[handle];
  take_work(exec.nodes, std::move(nodes));
  exec.version.reset();
}

void Graphs::change_node(CUgraphExec handle, CUgraphNode node, const std::function<void(LiveNode&)>& change) {
  const std::scoped_lock lock(mutex_);
  Exec& exec = execs_[handle];
  if (LiveNode* found = find_node(exec.nodes, node)) {
    change(*found);
  } else {
    exec.nodes.push_back(unknown_change());
  }
  exec.version.reset();
}

std::shared_ptr<const GraphVersion> Graphs::version(CUgraphExec handle) {
  const std::scoped_lock lock(mutex_);
  Exec& exec = execs_.try_emplace(handle, Exec{.nodes = {unknown_change()}}).first->second;
  if (!exec.version || exec.epoch != writer_.epoch()) {
    exec.epoch = writer_.epoch();
    Graph graph{GraphId{++last_version_}};
    flatten(exec.nodes, {}, graph);
    exec.version = std::make_shared<GraphVersion>(summarize(graph, exec.id));
    if (exec.version->gap.empty()) writer_.define(graph);
  }
  return exec.version;
}

}  // namespace culprit
