#pragma once

#include "replay/search/control.h"

namespace culprit {

// What went wrong in one run, as a finding that names no cause. The run faulted, or differs from the control.
Finding symptom_of(const Model& model, const Outcome& outcome, const Readback* changed);

// "cudaErrorIllegalAddress", or "a different readback at #52".
std::string symptom_words(const Outcome& outcome, const Readback* changed);

// In how many of `repeats` runs the plan's outcome satisfies the test. `known` of them already did.
int count_runs(const Bench& bench, const Plan& plan, const std::function<bool(const Outcome&)>& test,
               int known = 0);

}  // namespace culprit
