#pragma once

#include "replay/prove/bench.h"

namespace culprit {

// What went wrong in one run, as a finding that names no cause. The run faulted, or `changed` is not null.
Finding symptom_of(const Model& model, const Outcome& outcome, const Readback* changed);

// "cudaErrorIllegalAddress", or "a different readback at #52".
std::string symptom_words(Result fault, const Readback* changed);

}  // namespace culprit
