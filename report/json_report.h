#pragma once

#include <nlohmann/json.hpp>

#include "diagnose/symbols.h"
#include "verdict/finding.h"

namespace culprit {

using Json = nlohmann::ordered_json;

// Scripts depend on these fields. More may be added; none may change.
Json json_report(const Trace& trace, Symbolizer& symbols, const Report& report);
Json operation_json(const Trace& trace, Symbolizer& symbols, const Operation& operation);
Json trace_json(const Trace& trace);

}  // namespace culprit
