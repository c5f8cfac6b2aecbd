#pragma once

#include "interpose/translate/step.h"

// From the driver's description of a graph to its nodes' work.

namespace culprit {

// Read back from the driver, because captures and node calls can both edit a graph.
std::vector<LiveNode> read_graph(Call& call, CUgraph graph);

// For a clone, or the copy that a child node holds. The driver lists its nodes as it does the original's.
void copy_origins(Graphs& graphs, CUgraph original, CUgraph copy);
// Before they are destroyed, with the graphs inside them.
void forget_origins(Graphs& graphs, CUgraph graph);
void forget_origins(Graphs& graphs, CUgraphNode node);
// Null for any other kind of node.
CUgraph child_graph_of(CUgraphNode node);

Body kernel_node(Call& call, const CUDA_KERNEL_NODE_PARAMS& parameters);
Body copy_node(const CUDA_MEMCPY3D& shape);
Body batch_copy_node(const CUgraphNodeParams& parameters);
Body memset_node(const CUDA_MEMSET_NODE_PARAMS& parameters);

}  // namespace culprit
