#pragma once

#include "replay/model/model.h"

namespace culprit {

// Allocations that the program seems to carve up itself: large, and used at several aligned places within.
std::vector<OpId> find_pools(const Model& model);

}  // namespace culprit
