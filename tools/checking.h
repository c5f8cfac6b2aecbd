#pragma once

#include "diagnose/symbols.h"
#include "tools/gpu_command.h"
#include "verdict/suppressions.h"

// The search of `check`, for every command that needs it.

namespace culprit {

Deadline deadline_for(double budget_seconds);

// Whether the operation's name, or a function or file in its stack, matches --only.
bool is_in_scope(const Trace& trace, Symbolizer& symbols, const Operation& operation,
                 const std::string& only);

// Leaves the suppressions to the caller.
Ledger check_model(const Model& model, Symbolizer& symbols, const SearchLimits& limits,
                   std::optional<double> timeout_seconds, Deadline deadline);

std::vector<std::string> notes_on_unused(const Suppressions& suppressions);

}  // namespace culprit
