#pragma once

#include "diagnose/symbols.h"
#include "tools/gpu_command.h"

namespace culprit {

Channel::Deadline deadline_for(const SearchLimits& limits);

// Whether the operation's name, or a function or file in its stack, matches --only.
bool is_in_scope(const Trace& trace, Symbolizer& symbols, const Operation& operation,
                 const std::string& only);

Report check_model(const Model& model, Symbolizer& symbols, const std::string& only,
                   std::optional<double> timeout_seconds, Channel::Deadline deadline);

}  // namespace culprit
