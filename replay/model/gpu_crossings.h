#pragma once

#include "replay/model/gpu_owners.h"

namespace culprit {

// The first operation through which two GPUs meet in a way that no opaque copy can stand for, and why. Every
// GPU's part ends there, since neither side can be replayed without the other.
std::optional<std::pair<OpId, std::string>> first_crossing(const Trace& trace, const GpuOwners& owners);

}  // namespace culprit
