#pragma once

#include "replay/prove/investigation.h"

namespace culprit {

// What racecheck calls errors in one kernel. Nothing if it is not installed, or could not finish.
using Hazards = std::optional<std::vector<RacecheckAccess>>;

// One for each launch, about its kernel up to that launch. They must be of different kernels.
std::vector<Hazards> racecheck(Investigation& investigation, std::span<const OpId> launches);

}  // namespace culprit
