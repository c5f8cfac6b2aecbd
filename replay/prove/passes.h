#pragma once

#include "replay/prove/investigation.h"

// Running local experiments, many in one pass.

namespace culprit {

// One effect for each. A fault ends a pass, and the rest go on in another.
std::vector<Effect> run_experiments(Investigation& investigation, std::span<const Experiment> experiments,
                                    uint8_t fill = 0);

// Repeats an experiment by itself, and enters the finding if it gets at least as far as `least` every time.
bool prove_locally(Investigation& investigation, Entry entry, Experiment experiment, uint8_t fill,
                   Reach least = Reach::spreads);

}  // namespace culprit
