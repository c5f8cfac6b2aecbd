#pragma once

#include "diagnose/symbols.h"
#include "report/html.h"
#include "report/report.h"

namespace culprit {

// One trace's part of a page: its findings, and then the rest of its report.
Html html_report(const Trace& trace, Symbolizer& symbols, const Report& report);

// The heading of a report with no finding.
Html html_verdict(Verdict verdict);

// Lines of a text report, as they are.
Html html_lines(std::string_view text);

}  // namespace culprit
