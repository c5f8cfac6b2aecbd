#pragma once

#include <span>

#include "diagnose/symbols.h"
#include "report/html.h"
#include "report/report.h"

namespace culprit {

// One trace's share of a page.
struct PagePart {
  Verdict verdict{};
  std::string process;
  uint64_t findings = 0;
  // Its undecided suspects, and its doubts unless it has a finding.
  uint64_t open_questions = 0;
  // A row for each of those, for the summary.
  Html rows;
  Html body;
};

PagePart page_part(const Trace& trace, Symbolizer& symbols, const Report& report, std::string process);

// A page's body, with a summary first if there is much in it. The doubts and the closing lines are about all
// of the processes.
Html html_of_parts(Verdict verdict, std::span<const PagePart* const> parts,
                   std::span<const std::string> doubts, std::string_view closing);

// The same for one trace.
Html html_report(const Trace& trace, Symbolizer& symbols, const Report& report);

// The heading of a report with no finding.
Html html_verdict(Verdict verdict);

// Lines of a text report, as they are.
Html html_lines(std::string_view text);

}  // namespace culprit
