#pragma once

#include "capture_format/trace.h"

namespace culprit {

// Numbers a trace's operations, in the order of issue. A graph launch is followed by the graph's nodes and an
// end, so that all else can treat a node like any other operation.
class Numbering {
 public:
  struct Place {
    OpId id;
    // With the nodes and the end.
    uint64_t size = 1;

    bool has_nodes() const { return size > 1; }
  };

  explicit Numbering(const std::unordered_map<GraphId, Graph>& graphs) : graphs_(graphs) {}

  // `launched` is none unless the next operation launches a graph. Past a limit a launch gets no nodes, since
  // a small file could otherwise ask for any amount of memory.
  Place next(GraphId launched);

 private:
  const std::unordered_map<GraphId, Graph>& graphs_;
  uint64_t count_ = 0;
  uint64_t bytes_in_nodes_ = 0;
};

// Adds the operation to the trace, with room for its nodes. A launch that got none becomes a gap.
void append_numbered(Trace& trace, Operation operation, Numbering::Place place);
// Fills that room. The nodes get streams above `last_stream`.
void expand_graphs(Trace& trace, StreamId last_stream);

// The event that the end of each launch of an executable graph records. An upload waits for it.
EventId end_of_last_launch(GraphExecId exec);
// Whether the event stands for an edge of a graph, and so is none of the program's own.
bool is_graph_edge(EventId event);

// What a tick of such a trace was in its file.
Tick recorded_tick(const Trace& trace, Tick tick);

}  // namespace culprit
