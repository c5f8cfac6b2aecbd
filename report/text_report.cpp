#include "report/text_report.h"

#include <algorithm>
#include <sstream>

#include "base/printable.h"
#include "base/units.h"
#include "diagnose/describe.h"
#include "diagnose/identity.h"
#include "diagnose/names.h"
#include "report/coverage_text.h"
#include "report/instruction_text.h"
#include "report/wrapping.h"
#include "verdict/tests.h"

namespace culprit {
namespace {

constexpr size_t most_unproved = 5;

// " in Pool::grow pool.cpp:52", or " by cuMemAlloc" where there is no stack.
std::string place_of(const Trace& trace, Symbolizer& symbols, OpId id) {
  const SourceFrame* lead = origin_of(trace, symbols, trace[id]).lead();
  if (lead == nullptr) return " by " + short_name(trace, trace[id]);
  const std::string function = function_text(*lead);
  return std::format(" in {}{}{}", function, function.empty() ? "" : " ", lead->place());
}

std::string unproved_text(const Trace& trace, Symbolizer& symbols, const Report& report, bool refuted) {
  std::vector<std::string> lines;
  size_t count = 0;
  for (const Unproved& unproved : report.unproved) {
    if (unproved.is_refuted != refuted || ++count > most_unproved) continue;
    lines.push_back(note_text(trace, symbols, unproved));
    if (!refuted) lines.back() += "; id:" + finding_id(trace, symbols, unproved.suspect);
  }
  if (count > most_unproved)
    lines.push_back(std::format("{} more like those are in the JSON report", count - most_unproved));
  return labelled(refuted || report.verdict == Verdict::found ? "note" : "cannot tell", lines);
}

}  // namespace

std::string labelled(std::string_view label, std::span<const std::string> lines) {
  std::string text;
  for (const std::string& line : lines) text += wrapped(std::format("{}: ", label), line);
  return text;
}

std::vector<Fact> facts_of(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  std::vector<Fact> facts;
  if (!finding.fix.empty()) facts.push_back({"fix", finding.fix});
  if (const std::string call = enclosing_library_call(trace, symbols, finding); !call.empty()) {
    facts.push_back(
        {"library", std::format("all of it happens inside one call of {}, so look there first", call)});
  }
  for (const Involved& involved : finding.operations) {
    if (!involved.remark.empty()) facts.push_back({std::format("#{}", involved.operation), involved.remark});
  }
  for (const Fact& fact : finding.facts) {
    facts.push_back({fact.label, fact.at
                                     ? std::format("{}, made{}", fact.text, place_of(trace, symbols, fact.at))
                                     : fact.text});
  }
  if (finding.count > 1) {
    facts.push_back({"count", std::format("the same lines do this {} times in the trace", finding.count)});
  }
  facts.push_back({"id", finding_id(trace, symbols, finding)});
  const bool reruns =
      finding.reproduced || !finding.plan.empty() || finding.kind == FindingKind::program_failed;
  if (!finding.command.empty()) facts.push_back({reruns ? "rerun" : "next", finding.command});
  return facts;
}

bool is_command(const Fact& fact, const Finding& finding) {
  return fact.label.empty() || fact.text == finding.command;
}

std::string finding_text(const Trace& trace, Symbolizer& symbols, const Finding& finding, Source source) {
  const std::vector<Fact> facts = facts_of(trace, symbols, finding);
  size_t label_width = 0;
  for (const Involved& involved : finding.operations)
    label_width = std::max(label_width, name_of(involved.role).size());
  for (const Fact& fact : facts) label_width = std::max(label_width, fact.label.size());

  SourceQuoter quoter(trace, source);
  std::string text = labelled(name_of(finding.kind), {&finding.summary, 1}) +
                     operations_text(trace, symbols, finding, label_width, quoter);
  auto instruction = finding.instructions.begin();
  for (const Fact& fact : facts) {
    const std::string start = std::format("  {:{}}  ", printable(fact.label), label_width);
    text += is_command(fact, finding) ? start + printable(fact.text) + '\n'
                                      : wrapped(start, fact.text, start.size());
    if (fact.label != instruction_label || instruction == finding.instructions.end()) continue;
    text += quoter.quote({.file = instruction->file, .line = instruction->line}, start.size());
    ++instruction;
  }
  return text;
}

std::string note_text(const Trace& trace, Symbolizer& symbols, const Unproved& unproved) {
  const Finding& suspect = unproved.suspect;
  std::string places;
  for (const Involved& involved : suspect.operations) {
    if (!is_essential(involved.role)) continue;
    places += std::format("{}#{}{}", places.empty() ? "" : ", ", involved.operation,
                          place_of(trace, symbols, involved.operation));
  }
  for (const std::string& test : tests_of(trace, suspect)) places += "; test " + test;
  return std::format("{}: {}; {} ({})", name_of(suspect.kind), suspect.summary, unproved.reason, places);
}

std::string text_report(const Trace& trace, Symbolizer& symbols, const Report& report) {
  std::string text;
  std::istringstream tool_output(report.tool_output);
  for (std::string line; std::getline(tool_output, line);) text += printable(line) + '\n';
  for (const Finding& finding : report.findings)
    text += finding_text(trace, symbols, finding, Source::shown) + '\n';
  return text + closing_text(trace, symbols, report);
}

std::string doubts_text(Verdict verdict, std::span<const std::string> doubts) {
  return labelled(verdict == Verdict::found ? "note" : "cannot tell", doubts);
}

std::string totals_text(const Report& report) {
  std::string text = counted(report.operations, "operation", "operations");
  const auto [same, differ, unstable] = report.readbacks;
  if (same + differ + unstable != 0) {
    text += std::format("; readbacks: {} same, {} differ, {} unstable", same, differ, unstable);
  }
  if (report.runs.value_or(0) != 0) {
    text += std::format("; {} tried", report.live ? counted(*report.runs, "seed", "seeds")
                                                  : counted(*report.runs, "order", "orders"));
  }
  return text;
}

std::string closing_text(const Trace& trace, Symbolizer& symbols, const Report& report) {
  std::string text =
      doubts_text(report.verdict, report.doubts) + unproved_text(trace, symbols, report, false);
  text += labelled("note", report.notes) + unproved_text(trace, symbols, report, true);
  for (const Finding& known : report.suppressed) {
    text += wrapped("suppressed: ", std::format("{}, {}", finding_id(trace, symbols, known), known.summary));
  }
  const std::string coverage = report.coverage ? coverage_text(*report.coverage) : "";
  if (report.verdict <= Verdict::no_fault) {
    text += wrapped(report.verdict == Verdict::clean ? "clean: " : "no fault: ",
                    report.conclusion + (coverage.empty() ? "" : "; ") + coverage);
  } else if (!coverage.empty()) {
    text += wrapped("", coverage);
  }
  return text + totals_text(report) + '\n';
}

}  // namespace culprit
