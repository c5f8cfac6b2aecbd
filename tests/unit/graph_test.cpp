// Graphs, from the recorder's live nodes to the operations that the reader makes of a launch.

#include <algorithm>
#include <array>
#include <random>

#include "capture_format/order/graph_expansion.h"
#include "capture_format/order/precedence.h"
#include "checks.h"
#include "diagnose/blame.h"
#include "interpose/state/graphs.h"
#include "replay/model/model.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

using Edges = std::vector<std::vector<uint32_t>>;

Memset fill(uint64_t value) { return {{Address{0x1000}, Space::device, 8}, value, 1}; }

class GraphProgram : public TraceBuilder {
 public:
  GraphId graph(std::vector<GraphNode> nodes) {
    const GraphId id{static_cast<uint32_t>(trace().graphs.size() + 1)};
    trace().graphs[id] = {id, std::move(nodes)};
    return id;
  }
  GraphId shaped(const Edges& edges) {
    std::vector<GraphNode> nodes;
    for (const auto& after : edges) nodes.push_back({{}, after, fill(nodes.size())});
    return graph(std::move(nodes));
  }
  OpId launch_graph(StreamId in, GraphId id, uint32_t exec = 1, std::vector<Transfer> host_copies = {}) {
    return call("cuGraphLaunch", GraphLaunch{id, GraphExecId{exec}, {std::move(host_copies)}}, in);
  }

  Trace through_a_file() {
    write_trace(trace(), folder_ / "app.culprit");
    return read_trace(folder_ / "app.culprit");
  }
  const Trace& read() {
    read_ = through_a_file();
    for (const Operation& operation : read_.operations) {
      if (!operation.in_graph) calls_.push_back(operation.id);
    }
    return read_;
  }
  // These take the builder's number of a call, and give numbers in the trace that was read.
  OpId renumbered(OpId made) const { return calls_.at(made.value - 1); }
  OpId node(OpId made, size_t index) const { return OpId{renumbered(made).value + 1 + index}; }

 private:
  ScratchFolder folder_;
  Trace read_;
  std::vector<OpId> calls_;
};

constexpr uint32_t random_nodes = 12;

Edges random_edges(unsigned seed) {
  std::mt19937 random(seed);
  Edges edges(random_nodes);
  for (uint32_t node = 0; node < random_nodes; ++node) {
    for (uint32_t earlier = 0; earlier < node; ++earlier) {
      if (random() % (2 + seed % 6) == 0) edges[node].push_back(earlier);
    }
  }
  return edges;
}

bool has_path(const Edges& edges, uint32_t from, uint32_t to) {
  return std::ranges::any_of(edges[to],
                             [&](uint32_t via) { return via == from || has_path(edges, from, via); });
}

TEST(GraphOrder, NodesAreOrderedByTheirEdgesAndTheirStreamAndNothingElse) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    GraphProgram b;
    const StreamId stream = b.stream();
    const Edges edges = random_edges(seed);
    const OpId aside = b.launch(b.stream());
    const OpId before = b.launch(stream);
    // An earlier version of another shape leaves its lanes behind.
    const OpId first = b.launch_graph(stream, b.shaped(random_edges(seed + 1000)));
    const OpId second = b.launch_graph(stream, b.shaped(edges));
    const OpId after = b.launch(stream);
    const Precedence precedence(b.read().operations);
    for (uint32_t to = 0; to < random_nodes; ++to) {
      const OpId node = b.node(second, to);
      ASSERT_TRUE(precedence.ordered(b.renumbered(before), b.node(first, to)));
      ASSERT_TRUE(precedence.ordered(node, b.renumbered(after)));
      ASSERT_FALSE(precedence.ordered(b.renumbered(aside), node));
      for (uint32_t from = 0; from < random_nodes; ++from) {
        ASSERT_TRUE(precedence.ordered(b.node(first, from), node));
        if (from == to) continue;
        ASSERT_EQ(precedence.ordered(b.node(second, from), node), has_path(edges, from, to))
            << from << ' ' << to;
      }
    }
  }
}

class GraphLaunches : public ::testing::Test, protected GraphProgram {
 protected:
  StreamId one = stream();
  StreamId other = stream();
  GraphId forked = shaped({{}, {0}, {0}});
};

TEST_F(GraphLaunches, FollowEachOtherAcrossStreamsOnlyIfTheExecutableIsTheSame) {
  const OpId first = launch_graph(one, forked);
  const OpId same = launch_graph(other, forked);
  const OpId different = launch_graph(stream(), forked, 2);
  const Precedence precedence(read().operations);
  for (size_t index = 0; index < 3; ++index) {
    EXPECT_TRUE(precedence.ordered(node(first, index), node(same, 0)));
    EXPECT_FALSE(precedence.ordered(node(first, index), node(different, 2)));
  }
}

TEST_F(GraphLaunches, AnUploadFollowsTheEarlierLaunchesOfItsOwnGraph) {
  const OpId uploaded = launch_graph(one, forked);
  const OpId different = launch_graph(stream(), forked, 2);
  call("cuGraphUpload", EventCall{EventCall::Action::wait, end_of_last_launch(GraphExecId{1})}, other);
  const OpId synced = sync(other);
  const Precedence precedence(read().operations);
  EXPECT_TRUE(precedence.ordered(node(uploaded, 2), renumbered(synced)));
  EXPECT_FALSE(precedence.ordered(node(different, 2), renumbered(synced)));
}

TEST_F(GraphLaunches, AnEmptyGraphKeepsItsStreamsOrder) {
  const OpId before = launch(one);
  launch_graph(one, shaped({}));
  const OpId after = launch_graph(other, GraphId{2});
  const OpId later = launch(other);
  const Precedence precedence(read().operations);
  EXPECT_TRUE(precedence.ordered(renumbered(before), renumbered(after)));
  EXPECT_TRUE(precedence.ordered(renumbered(before), renumbered(later)));
}

TEST_F(GraphLaunches, AnEventNodeOrdersOnlyWhatPrecedesIt) {
  const EventId middle = event();
  const OpId launched = launch_graph(one, graph({{{}, {}, fill(0)},
                                                 {{}, {0}, EventCall{EventCall::Action::record, middle}},
                                                 {{}, {1}, fill(2)}}));
  wait(other, middle);
  const OpId waiter = launch(other);
  const Precedence precedence(read().operations);
  EXPECT_TRUE(precedence.ordered(node(launched, 0), renumbered(waiter)));
  EXPECT_FALSE(precedence.ordered(node(launched, 2), renumbered(waiter)));
}

TEST_F(GraphLaunches, SourcesAndSightingsReachTheirNodes) {
  const Region device = alloc(MemoryKind::device, 4);
  const Region input = alloc(MemoryKind::pinned, 4);
  const Transfer inside{device, alloc(MemoryKind::device, 4)};
  const Transfer download{device, alloc(MemoryKind::pinned, 4)};
  const GraphId id = graph(
      {{{}, {}, Copy{{inside}}}, {{}, {0}, Copy{{{input, device}}}}, {{}, {1}, Copy{{inside, download}}}});
  std::map<OpId, std::pair<Hash, OpId>> launches;
  for (const char* text : {"abcd", "efgh"}) {
    const Hash source = blob(bytes_of(text));
    const OpId launched = launch_graph(one, id, 1, {{input, device, source}, download});
    const OpId proof = saw(sync(one), launched, Sighting::readback, text);
    (*this)[proof].sightings[0].transfer = 1;
    launches[launched] = {source, proof};
  }
  const Trace& expanded = read();
  for (const auto& [launched, expected] : launches) {
    EXPECT_EQ(expanded[node(launched, 1)].as<Copy>()->transfers[0].source, expected.first);
    const BufferSighting sighting = expanded[renumbered(expected.second)].sightings.at(0);
    EXPECT_EQ(sighting.copy, expanded[node(launched, 2)].entered);
    EXPECT_EQ(sighting.transfer, 1U);
  }
}

// The recorder does not see inside a launch, so it looks at the source only when the whole graph is done.
TEST_F(GraphLaunches, ASourceMayChangeOnceAnEventNodeHasProvedItsCopy) {
  const Region device = alloc(MemoryKind::device, 4);
  const Region input = alloc(MemoryKind::pinned, 4);
  const EventId copied = event();
  const GraphId id = graph({{{}, {}, Copy{{{input, device}}, CallMode::async, true}},
                            {{}, {0}, EventCall{EventCall::Action::record, copied}}});
  const OpId launched = launch_graph(one, id, 1, {{input, device, blob(bytes_of("this"))}});
  sync(copied);
  saw(sync(one), launched, Sighting::changed_source, "next");
  const Model model(through_a_file());
  ASSERT_FALSE(model.cut().has_value());
  EXPECT_TRUE(model.host_sources().changes().empty());
}

TEST_F(GraphLaunches, BlameNamesTheFirstLaunchThatLeftNoBreadcrumb) {
  const OpId finished = leave_breadcrumb(launch_graph(one, forked));
  const OpId guilty = leave_breadcrumb(launch_graph(one, forked));
  leave_breadcrumb(launch_graph(one, forked));
  const OpId surfaced = saw_finished(fail(sync(one)), finished);
  const Trace& expanded = read();
  const Blame blame = assign_blame(expanded).value_or(Blame{});
  ASSERT_EQ(blame.candidates.size(), 1U);
  EXPECT_EQ(blame.candidates[0].operation, renumbered(guilty));
  const Breadcrumb crumb = expanded[renumbered(surfaced)].finished.at(0);
  EXPECT_EQ(Precedence(expanded.operations).finished_by(crumb), node(finished, 3));
}

// As under CUDA_LAUNCH_BLOCKING.
TEST_F(GraphLaunches, ALaunchThatReturnsItsOwnFaultIsBlamed) {
  const OpId guilty = fail(launch_graph(one, forked));
  const Blame blame = assign_blame(read()).value_or(Blame{});
  ASSERT_EQ(blame.candidates.size(), 1U);
  EXPECT_EQ(blame.candidates[0].operation, renumbered(guilty));
}

TEST_F(GraphLaunches, ALaunchOfALostGraphIsAGap) {
  launch_graph(one, GraphId{9});
  sync(one);
  EXPECT_NE(first_gap(read()), nullptr);
}

class LiveGraphs : public ::testing::Test {
 protected:
  CUgraphNode handle(size_t number) { return reinterpret_cast<CUgraphNode>(&handles.at(number)); }
  LiveNode work(size_t number, std::vector<uint32_t> after = {}) {
    return {handle(number), {}, std::move(after), fill(number)};
  }
  std::vector<GraphNode> stored() {
    const GraphId id = graphs.version(exec)->launch.graph;
    return read_trace(folder / "app.culprit").graphs.at(id).nodes;
  }
  void expect_stored(const std::vector<uint64_t>& values, const Edges& edges) {
    std::vector<uint64_t> found_values;
    Edges found_edges;
    for (const GraphNode& node : stored()) {
      found_values.push_back(std::get<Memset>(node.body).value);
      found_edges.push_back(node.after);
    }
    EXPECT_EQ(found_values, values);
    EXPECT_EQ(found_edges, edges);
  }

  ScratchFolder folder;
  TraceWriter writer = new_writer(folder / "app.culprit");
  Graphs graphs{writer};
  std::array<uint64_t, 8> handles{};
  CUgraphExec exec = reinterpret_cast<CUgraphExec>(&handles);
};

TEST_F(LiveGraphs, AChildGraphIsFlattenedBetweenItsNeighbours) {
  const LiveNode child{.after = {0}, .children = {work(1), work(2), work(3, {0})}};
  graphs.add(exec, {work(0), child, work(4, {1})});
  expect_stored({0, 1, 2, 3, 4}, {{}, {0}, {0}, {1}, {2, 3}});
}

TEST_F(LiveGraphs, EdgesAreJoinedAcrossEmptyAndDisabledNodes) {
  graphs.add(exec, {work(0), work(1), {.after = {0, 1}}, work(3, {2}), work(4, {3})});
  expect_stored({0, 1, 3, 4}, {{}, {}, {0, 1}, {2}});
  graphs.change_node(exec, handle(3), [](LiveNode& node) { node.enabled = false; });
  expect_stored({0, 1, 4}, {{}, {}, {0, 1}});
}

TEST_F(LiveGraphs, AVersionLastsUntilAChangeAndAnUpdateKeepsHandles) {
  graphs.add(exec, {work(0), work(1, {0})});
  const GraphLaunch first = graphs.version(exec)->launch;
  EXPECT_EQ(graphs.version(exec)->launch.graph, first.graph);
  graphs.change_node(exec, handle(0), [](LiveNode& node) { node.enabled = false; });
  graphs.update(exec, {work(2), work(3, {0})});
  expect_stored({3}, {{}});
  graphs.change_node(exec, handle(0), [](LiveNode& node) { node.enabled = true; });
  expect_stored({2, 3}, {{}, {0}});
  EXPECT_NE(graphs.version(exec)->launch.graph, first.graph);
  EXPECT_EQ(graphs.version(exec)->launch.exec, first.exec);
}

TEST_F(LiveGraphs, WhatCannotBeFollowedIsAGap) {
  EXPECT_TRUE(has(graphs.version(exec)->gap, "could not follow"));
  graphs.add(exec, {work(0), work(1)});
  EXPECT_EQ(graphs.version(exec)->gap, "");
  graphs.update(exec, {work(0), work(1, {0})});
  EXPECT_TRUE(has(graphs.version(exec)->gap, "could not follow"));
  graphs.add(exec, {work(0)});
  graphs.change_node(exec, handle(7), [](LiveNode&) {});
  EXPECT_TRUE(has(graphs.version(exec)->gap, "could not follow"));
  graphs.add(exec, {{.children = {{.body = Gap{"a host node"}}}}});
  EXPECT_EQ(graphs.version(exec)->gap, "a host node");
}

}  // namespace
}  // namespace culprit::testing
