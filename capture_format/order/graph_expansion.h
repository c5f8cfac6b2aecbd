#pragma once

#include "capture_format/trace.h"

namespace culprit {

// Numbers a trace's operations, which are in the order of issue. On the way it follows each graph launch with
// the graph's nodes and an end, so that all else can treat a node like any other operation.
void number_and_expand_graphs(Trace& trace);

// The event that the end of each launch of an executable graph records. An upload waits for it.
EventId end_of_last_launch(GraphExecId exec);
// Whether the event stands for an edge of a graph, and so is none of the program's own.
bool is_graph_edge(EventId event);

// What a tick of such a trace was in its file.
Tick recorded_tick(const Trace& trace, Tick tick);

// Says which graph launches are expanded. A small file could otherwise ask for any amount of memory.
class ExpansionLimit {
 public:
  // `operations` is how many come before the launch.
  bool admits(const Graph& graph, uint64_t operations);

 private:
  uint64_t bytes_in_nodes_ = 0;
};

}  // namespace culprit
