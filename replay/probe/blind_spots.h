#pragma once

#include "capture_format/allocations.h"
#include "replay/model/footprints.h"

// What a launch may touch where the patches do not show it: from a pointer to the end of its allocation.

namespace culprit {

// For every pointer among the arguments. The ranges are disjoint.
std::vector<Range> ranges_in_arguments(const Launch& launch, const AllocationMap& memory);

// For every tensor map among them. The copies that go through one are invisible to the patches.
std::vector<Range> ranges_in_tensor_maps(const Launch& launch, const Kernel& kernel,
                                         const AllocationMap& memory);

}  // namespace culprit
