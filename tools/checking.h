#pragma once

#include "diagnose/symbols.h"
#include "tools/gpu_command.h"

// The search of `check`, for every command that needs it.

namespace culprit {

constexpr const char* nothing_left_by_skip = "--skip leaves no GPU work to check";

Deadline deadline_for(double budget_seconds);

// Leaves the suppressions and the baseline to the caller.
Ledger check_model(const Model& model, Symbolizer& symbols, const SearchLimits& limits,
                   std::optional<double> timeout_seconds, Deadline deadline);

}  // namespace culprit
