#pragma once

#include "replay/prove/bench.h"

namespace culprit {

struct CheckScope {
  // Only suspects with such an operation are looked at.
  std::function<bool(OpId)> has = [](OpId) { return true; };
  Checks checks = available_checks();
};

// Measures what each operation touches, finds the suspects, and proves or refutes each. Whatever was settled
// when the time runs out is still in the ledger. With no GPU it analyses the footprints saved beside the
// trace, if there are any.
Ledger check(const Bench& bench, const CheckScope& scope = {});

}  // namespace culprit
