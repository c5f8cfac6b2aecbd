#pragma once

#include "replay/model/footprints.h"

namespace culprit {

// Allocations that the program seems to carve up itself, and whose blocks the trace does not have: large,
// used at several aligned places within, and not as one array.
std::vector<OpId> find_pools(const Model& model, const Footprints& footprints);

// The allocations of PyTorch's private pools that work outside graphs points into.
std::vector<OpId> private_pools_used_outside_graphs(const Model& model);

}  // namespace culprit
