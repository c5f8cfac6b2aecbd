#pragma once

#include "interpose/translate/step.h"

// From the driver's description of a graph to its nodes' work.

namespace culprit {

// Read back from the driver, because captures and node calls can both edit a graph.
std::vector<LiveNode> read_graph(Call& call, CUgraph graph);

Body kernel_node(Call& call, const CUDA_KERNEL_NODE_PARAMS& parameters);
Body copy_node(const CUDA_MEMCPY3D& shape);
Body memset_node(const CUDA_MEMSET_NODE_PARAMS& parameters);

}  // namespace culprit
