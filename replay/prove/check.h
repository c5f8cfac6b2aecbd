#pragma once

#include "replay/prove/bench.h"

namespace culprit {

// Measures what each operation touches, finds the suspects, and proves each by replay. Only suspects with an
// operation in scope are looked at. Whatever was found when the time runs out is still reported.
// With no GPU it analyses the footprints saved beside the trace, if there are any.
Report check(const Bench& bench, const std::function<bool(OpId)>& in_scope);

}  // namespace culprit
