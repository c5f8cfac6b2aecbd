#pragma once

#include <nlohmann/json.hpp>

#include "diagnose/symbols.h"
#include "report/report.h"

namespace culprit {

using Json = nlohmann::ordered_json;

// Scripts depend on these fields. More may be added; none may change.
Json json_report(const Trace& trace, Symbolizer& symbols, const Report& report);
Json finding_json(const Trace& trace, Symbolizer& symbols, const Finding& finding);
Json operation_json(const Trace& trace, Symbolizer& symbols, const Operation& operation);
Json trace_json(const Trace& trace);
// A class counts as checked only if it was in each of them. There must be at least one.
Json coverage_json(std::span<const Coverage> processes);

}  // namespace culprit
