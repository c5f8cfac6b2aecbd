#include "report/text_report.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "base/printable.h"
#include "base/units.h"
#include "capture_format/test_names.h"
#include "diagnose/describe.h"
#include "diagnose/identity.h"
#include "diagnose/names.h"
#include "report/coverage_text.h"
#include "report/table.h"
#include "verdict/tests.h"

namespace culprit {
namespace {

constexpr size_t most_frames = 6;
constexpr size_t most_frames_above_managed = 4;
constexpr size_t most_unproved = 5;
constexpr size_t longest_function = 60;

std::string function_of(const SourceFrame& frame) {
  const std::string& name = frame.source.function;
  return name.size() <= longest_function ? name : without_templates(name);
}

// " in Pool::grow pool.cpp:52", or " by cuMemAlloc" where there is no stack.
std::string place_of(const Trace& trace, Symbolizer& symbols, OpId id) {
  const SourceFrame* caller = symbols.caller(trace[id]);
  return caller == nullptr ? " by " + short_name(trace, trace[id]) : " in " + caller->text();
}

std::string lane_text(const Operation& operation) {
  if (operation.in_graph) return std::format("graph #{}", operation.in_graph);
  return operation.stream ? std::format("stream {}", operation.stream) : "";
}

// Role, number, operation, stream, function, place.
std::vector<Row> rows_for(const Trace& trace, Symbolizer& symbols, const Involved& involved, bool briefly) {
  const Operation& operation = trace[involved.operation];
  std::vector<Row> rows{{std::string(name_of(involved.role)), std::format("#{}", operation.id),
                         headline(trace, operation), lane_text(operation)}};
  std::vector<const SourceFrame*> shown = frames_to_show(symbols.stack(operation));
  if (briefly && !shown.empty()) shown.assign(1, symbols.caller(operation));
  rows.resize(std::max<size_t>(shown.size(), 1));
  for (size_t index = 0; index < shown.size(); ++index) {
    rows[index].resize(6);
    rows[index][4] = function_of(*shown[index]);
    rows[index][5] = shown[index]->place();
  }
  if (const auto ranges = ranges_of(trace, operation); !ranges.empty())
    rows.push_back({"", "", "", "", "in range", std::string(ranges)});
  return rows;
}

std::string labelled(std::string_view label, std::span<const std::string> lines) {
  std::string text;
  for (const std::string& line : lines) text += std::format("{}: {}\n", label, printable(line));
  return text;
}

std::string unproved_text(const Trace& trace, Symbolizer& symbols, const Report& report, bool refuted) {
  std::vector<std::string> lines;
  size_t count = 0;
  for (const Unproved& unproved : report.unproved) {
    if (unproved.is_refuted == refuted && ++count <= most_unproved)
      lines.push_back(note_text(trace, symbols, unproved));
  }
  if (count > most_unproved)
    lines.push_back(std::format("{} more like those are in the JSON report", count - most_unproved));
  return labelled(refuted || report.verdict == Verdict::found ? "note" : "cannot tell", lines);
}

std::string totals(const Report& report) {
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

}  // namespace

std::vector<const SourceFrame*> frames_to_show(const std::vector<SourceFrame>& stack) {
  const bool has_managed = !stack.empty() && stack.back().managed;
  std::vector<const SourceFrame*> shown;
  size_t native = 0;
  size_t managed = 0;
  auto first = stack.begin();
  // Where Java or Python says which call it was, nameless frames on top are only a stripped runtime's.
  while (has_managed && !first->managed && first->source.function.empty()) ++first;
  for (const SourceFrame& frame : std::span(first, stack.end())) {
    const bool fits = frame.managed ? ++managed <= most_frames
                                    : ++native <= (has_managed ? most_frames_above_managed : most_frames);
    if (fits) shown.push_back(&frame);
  }
  return shown;
}

std::vector<Fact> facts_of(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  std::vector<Fact> facts;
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
  if (!finding.fix.empty()) facts.push_back({"fix", finding.fix});
  const bool reruns =
      finding.reproduced || !finding.plan.empty() || finding.kind == FindingKind::program_failed;
  if (!finding.command.empty()) facts.push_back({reruns ? "rerun" : "next", finding.command});
  return facts;
}

std::string finding_text(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  std::vector<Row> rows;
  std::set<Site> candidate_sites;
  for (const Involved& involved : finding.operations) {
    const bool briefly = involved.role == Role::echo || involved.role == Role::witness ||
                         (involved.role == Role::candidate &&
                          !candidate_sites.insert(site_of(trace[involved.operation])).second);
    std::ranges::move(rows_for(trace, symbols, involved, briefly), std::back_inserter(rows));
  }

  size_t label_width = 0;
  for (const Row& row : rows) label_width = std::max(label_width, row.front().size());
  std::vector<Row> fact_rows;
  for (const Fact& fact : facts_of(trace, symbols, finding)) {
    label_width = std::max(label_width, fact.label.size());
    fact_rows.push_back({fact.label, fact.text});
  }
  return std::format("{}: {}\n", name_of(finding.kind), printable(finding.summary)) +
         table_text(std::move(rows), label_width) + table_text(std::move(fact_rows), label_width);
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
  for (const Finding& finding : report.findings) text += finding_text(trace, symbols, finding) + '\n';
  return text + closing_text(trace, symbols, report);
}

std::string doubts_text(Verdict verdict, std::span<const std::string> doubts) {
  return labelled(verdict == Verdict::found ? "note" : "cannot tell", doubts);
}

std::string closing_text(const Trace& trace, Symbolizer& symbols, const Report& report) {
  std::string text =
      doubts_text(report.verdict, report.doubts) + unproved_text(trace, symbols, report, false);
  text += labelled("note", report.notes) + unproved_text(trace, symbols, report, true);
  for (const Finding& known : report.suppressed) {
    text +=
        printable(std::format("suppressed: {}, {}", finding_id(trace, symbols, known), known.summary)) + '\n';
  }
  const std::string coverage = report.coverage ? coverage_text(*report.coverage) : "";
  if (report.verdict <= Verdict::no_fault) {
    text += printable(std::format("{}: {}{}{}", report.verdict == Verdict::clean ? "clean" : "no fault",
                                  report.conclusion, coverage.empty() ? "" : "; ", coverage)) +
            '\n';
  } else if (!coverage.empty()) {
    text += coverage + '\n';
  }
  return text + totals(report) + '\n';
}

}  // namespace culprit
