#pragma once

#include "replay/prove/bench.h"

// Findings as provers make them: with their operations, and no words yet.

namespace culprit {

// The suspect, as yet undecided. `count` is how often the same call sites do this.
Entry entry_for(const Trace& trace, const Suspect& suspect, uint64_t count);

// What went wrong in one run, as a finding that names no cause. The run faulted, or `changed` is not null.
Finding symptom_of(const Outcome& outcome, const Readback* changed);

}  // namespace culprit
