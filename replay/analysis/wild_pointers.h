#pragma once

#include "replay/analysis/suspects.h"

namespace culprit {

// Null if the address was not the host's, or the trace does not say.
const HostRange* host_range_at(const Trace& trace, Address address);

// What to make of the addresses that a faulting launch touched outside all recorded memory.
// `memory` is as it was when the launch was issued.
Suspect classify_foreign(const Model& model, OpId launch, std::span<const Access> foreign);

}  // namespace culprit
