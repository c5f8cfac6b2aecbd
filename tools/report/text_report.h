#pragma once

#include "diagnose/report.h"
#include "diagnose/symbols.h"

namespace culprit {

std::string text_report(const Trace& trace, Symbolizer& symbols, const Report& report);
std::string finding_text(const Trace& trace, Symbolizer& symbols, const Finding& finding);

// A suspect without evidence, in one line.
std::string note_text(const Trace& trace, Symbolizer& symbols, const Finding& unproved);

}  // namespace culprit
