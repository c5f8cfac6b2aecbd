#include "capture_format/order/graph_expansion.h"

#include <algorithm>

#include "base/search.h"

namespace culprit {
namespace {

// Each recorded tick becomes this many, two for each node of a launch.
constexpr uint64_t tick_scale = uint64_t{1} << 20;
static_assert(2 * Graph::most_nodes + 4 < tick_scale);
// A few gigabytes each.
constexpr size_t most_operations = 8'000'000;
constexpr uint64_t most_bytes_in_nodes = uint64_t{8} << 30;

uint64_t bytes_in_nodes(const Graph& graph) {
  uint64_t bytes = 0;
  for (const GraphNode& node : graph.nodes) {
    bytes += node.after.size() * sizeof(EventId);
    if (const auto* launch = std::get_if<Launch>(&node.body))
      bytes += launch->arguments.size() + launch->attributes.size() * sizeof(LaunchAttribute);
    if (const auto* copy = std::get_if<Copy>(&node.body)) bytes += copy->transfers.size() * sizeof(Transfer);
  }
  return bytes;
}

void scale_ticks(Operation& operation) {
  const auto scale = [](Tick& tick) { tick.value *= tick_scale; };
  scale(operation.entered);
  scale(operation.returned);
  for (Breadcrumb& crumb : operation.finished) scale(crumb.returned);
  for (BufferSighting& sighting : operation.sightings) scale(sighting.copy);
  if (auto* run = std::get_if<HostFunctionRun>(&operation.body)) scale(run->queued);
}

// Above every event of the program's own.
constexpr uint64_t first_edge = uint64_t{1} << 63;

// Place 0 is the launch's beginning, 1 its end, and the nodes follow.
EventId edge_from(GraphExecId exec, uint64_t place) {
  return EventId{first_edge | uint64_t{exec.value} << 24 | place};
}

class Expander {
 public:
  Expander(Trace& trace, StreamId last_stream) : trace_(trace), last_stream_(last_stream) {}

  void run() {
    while (done_ < trace_.operations.size()) {
      Operation& operation = trace_.operations[done_++];
      scale_ticks(operation);
      if (const auto* launch = operation.succeeded() ? operation.as<GraphLaunch>() : nullptr)
        expand(operation, trace_.graphs.at(launch->graph));
    }
    for (Operation& operation : trace_.operations) {
      for (BufferSighting& sighting : operation.sightings) {
        const auto node = host_copies_.find({sighting.copy, sighting.transfer});
        if (node != host_copies_.end()) std::tie(sighting.copy, sighting.transfer) = node->second;
      }
    }
  }

 private:
  using TransferName = std::pair<Tick, uint32_t>;

  Operation& append(Operation operation) {
    operation.id = OpId{trace_.operations[done_ - 1].id.value + 1};
    return trace_.operations.at(done_++) = std::move(operation);
  }

  OpId first_after(Tick recorded) const {
    if (!recorded) return {};
    const std::span done(trace_.operations.data(), done_);
    const Operation* last = last_up_to(done, Tick{recorded.value * tick_scale}, issued_at);
    return OpId{(last != nullptr ? last->id.value : 0) + 1};
  }

  // A node goes on in the stream of one that it follows, if that one is still the last there.
  StreamId stream_for(GraphExecId exec, const GraphNode& node, uint32_t index,
                      std::vector<uint32_t>& lane_ends) {
    const auto lane = std::ranges::find_first_of(lane_ends, node.after);
    const auto number = static_cast<size_t>(lane - lane_ends.begin());
    if (lane == lane_ends.end()) lane_ends.emplace_back();
    lane_ends[number] = index;
    std::vector<StreamId>& streams = streams_[exec];
    if (number == streams.size()) streams.emplace_back(++last_stream_.value);
    return streams[number];
  }

  void give_sources(Operation& node, const Operation& call, uint32_t& next) {
    const std::vector<Transfer>& saved = call.as<GraphLaunch>()->host_copies.transfers;
    auto* copy = std::get_if<Copy>(&node.body);
    for (uint32_t index = 0; copy != nullptr && index < copy->transfers.size(); ++index) {
      Transfer& transfer = copy->transfers[index];
      if (!transfer.from.on_host() && !transfer.to.on_host()) continue;
      if (next < saved.size() && saved[next].from == transfer.from) transfer.source = saved[next].source;
      host_copies_[{call.entered, next++}] = {node.entered, index};
    }
  }

  void expand(Operation& begin, const Graph& graph) {
    const Operation call = begin;
    const GraphExecId exec = call.as<GraphLaunch>()->exec;
    Tick tick = call.entered;
    begin.returned = Tick{++tick.value};
    begin.left_breadcrumb = false;
    begin.edges_in = {end_of_last_launch(exec)};
    begin.edge_out = edge_from(exec, 0);
    const Operation part{.nanoseconds = call.nanoseconds,
                         .thread = call.thread,
                         .stack = call.stack,
                         .nvtx_range = call.nvtx_range,
                         .context = call.context,
                         .in_graph = begin.id};

    std::vector<uint32_t> lane_ends;
    uint32_t host_copy = 0;
    for (uint32_t index = 0; const GraphNode& stored : graph.nodes) {
      const OpId captured_before = first_after(stored.captured);
      Operation& node = append(part);
      node.captured_before = captured_before;
      node.entered = Tick{++tick.value};
      node.returned = Tick{++tick.value};
      if (stored.stack) node.stack = stored.stack;
      node.stream = stream_for(exec, stored, index, lane_ends);
      node.body = stored.body;
      for (const uint32_t earlier : stored.after) node.edges_in.push_back(edge_from(exec, earlier + 2));
      if (stored.after.empty()) node.edges_in = {edge_from(exec, 0)};
      node.edge_out = edge_from(exec, index++ + 2);
      give_sources(node, call, host_copy);
    }

    Operation& end = append(part);
    end.entered = Tick{++tick.value};
    end.returned = call.returned;
    end.api = call.api;
    end.stream = call.stream;
    end.left_breadcrumb = call.left_breadcrumb;
    end.body = GraphLaunch{.graph = graph.id, .exec = exec, .ends = true};
    for (const uint32_t last : lane_ends) end.edges_in.push_back(edge_from(exec, last + 2));
    end.edge_out = end_of_last_launch(exec);
  }

  Trace& trace_;
  size_t done_ = 0;
  StreamId last_stream_;
  std::map<GraphExecId, std::vector<StreamId>> streams_;
  // From a launch's list of host copies to the nodes that make them.
  std::map<TransferName, TransferName> host_copies_;
};

}  // namespace

EventId end_of_last_launch(GraphExecId exec) { return edge_from(exec, 1); }

bool is_graph_edge(EventId event) { return event.value >= first_edge; }

Tick recorded_tick(const Trace& trace, Tick tick) {
  return trace.graphs.empty() ? tick : Tick{tick.value / tick_scale};
}

Numbering::Place Numbering::next(GraphId launched) {
  Place place{OpId{count_ + 1}};
  const Graph* graph = launched ? value_at(graphs_, launched) : nullptr;
  if (graph != nullptr && count_ + graph->nodes.size() <= most_operations &&
      bytes_in_nodes_ <= most_bytes_in_nodes) {
    bytes_in_nodes_ += bytes_in_nodes(*graph);
    place.size = graph->nodes.size() + 2;
  }
  count_ += place.size;
  return place;
}

void append_numbered(Trace& trace, Operation operation, Numbering::Place place) {
  operation.id = place.id;
  const auto* launch = operation.succeeded() ? operation.as<GraphLaunch>() : nullptr;
  if (launch != nullptr && !trace.graphs.empty() && !place.has_nodes())
    operation.body = Gap{"the trace has more graph nodes than can be replayed"};
  trace.operations.push_back(std::move(operation));
  if (place.has_nodes()) trace.operations.resize(trace.operations.size() + place.size - 1);
}

void expand_graphs(Trace& trace, StreamId last_stream) {
  if (!trace.graphs.empty()) Expander(trace, last_stream).run();
}

}  // namespace culprit
