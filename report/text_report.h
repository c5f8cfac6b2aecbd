#pragma once

#include "diagnose/symbols.h"
#include "report/operations_text.h"
#include "report/report.h"

namespace culprit {

std::string text_report(const Trace& trace, Symbolizer& symbols, const Report& report);
std::string finding_text(const Trace& trace, Symbolizer& symbols, const Finding& finding,
                         Source source = Source::hidden);

// The lines of a finding that follow its operations, with nothing left to look up.
std::vector<Fact> facts_of(const Trace& trace, Symbolizer& symbols, const Finding& finding);
bool is_command(const Fact& fact, const Finding& finding);
// "LABEL: LINE" for each, wrapped.
std::string labelled(std::string_view label, std::span<const std::string> lines);
// Beside a finding they are only notes.
std::string doubts_text(Verdict verdict, std::span<const std::string> doubts);
// "61 operations; readbacks: 2 same, 0 differ, 0 unstable".
std::string totals_text(const Report& report);
// What follows the findings: doubts, notes and totals.
std::string closing_text(const Trace& trace, Symbolizer& symbols, const Report& report);

// A suspect that is no finding, in one line.
std::string note_text(const Trace& trace, Symbolizer& symbols, const Unproved& unproved);

}  // namespace culprit
