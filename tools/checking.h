#pragma once

#include "diagnose/symbols.h"
#include "tools/gpu_command.h"

// The search of `check`, for every command that needs it.

namespace culprit {

Deadline deadline_for(double budget_seconds);

// Whether the operation's name, or a function or file in its stack, matches --only.
bool is_in_scope(const Trace& trace, Symbolizer& symbols, const Operation& operation,
                 const std::string& only);

Report check_model(const Model& model, Symbolizer& symbols, const std::string& only,
                   std::optional<double> timeout_seconds, Deadline deadline);

}  // namespace culprit
