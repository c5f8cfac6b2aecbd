#pragma once

#include "diagnose/standing.h"
#include "report/json_report.h"

namespace culprit {

// Empty for a process that exited with nothing stalled.
std::string standing_text(const Trace& trace, Symbolizer& symbols, const Standing& standing);
Json standing_json(const Trace& trace, Symbolizer& symbols, const Standing& standing);

// "12.4 s".
std::string age_text(std::chrono::nanoseconds age);

}  // namespace culprit
