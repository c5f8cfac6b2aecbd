#pragma once

#include "replay/prove/bench.h"

namespace culprit {

// Runs one plan and says how it compares with the recording. The control runs only if they differ.
Ledger replay(const Bench& bench, const Plan& plan);

}  // namespace culprit
