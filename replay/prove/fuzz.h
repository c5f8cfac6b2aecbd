#pragma once

#include "replay/prove/bench.h"

namespace culprit {

struct FuzzOptions {
  uint64_t runs = 100;
  // Run k uses this seed plus k, and nothing else.
  uint64_t seed = 0;
};

// Runs the control, then seeded legal orders until one gives evidence of a race.
Ledger fuzz(const Bench& bench, const FuzzOptions& options);

}  // namespace culprit
