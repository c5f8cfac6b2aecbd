#include "tools/report/text_report.h"

#include <algorithm>
#include <sstream>

#include "capture_format/units.h"
#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "tools/report/printable.h"

namespace culprit {
namespace {

constexpr size_t most_frames = 6;
constexpr size_t most_unproved = 5;
constexpr size_t longest_function = 60;

// Role, number, operation, stream, function, place.
using Row = std::array<std::string, 6>;

std::string function_of(const SourceFrame& frame) {
  const std::string& name = frame.source.function;
  return name.size() <= longest_function ? name : without_templates(name);
}

// " in Pool::grow pool.cpp:52", or " by cuMemAlloc" where there is no stack.
std::string place_of(const Trace& trace, Symbolizer& symbols, OpId id) {
  const std::vector<SourceFrame>& stack = symbols.stack(trace[id]);
  return stack.empty() ? " by " + short_name(trace, trace[id]) : " in " + stack.front().text();
}

std::string lane_of(const Operation& operation) {
  if (operation.in_graph) return std::format("graph #{}", operation.in_graph);
  return operation.stream ? std::format("stream {}", operation.stream) : "";
}

std::vector<Row> rows_for(const Trace& trace, Symbolizer& symbols, const Involved& involved) {
  const Operation& operation = trace[involved.operation];
  std::vector<Row> rows{{std::string(role_name(involved.role)), std::format("#{}", operation.id),
                         headline(trace, operation), lane_of(operation)}};
  const std::vector<SourceFrame>& stack = symbols.stack(operation);
  const size_t shown =
      std::min(stack.size(), involved.role == Role::echo || involved.role == Role::witness ? 1 : most_frames);
  rows.resize(std::max<size_t>(shown, 1));
  for (size_t index = 0; index < shown; ++index) {
    rows[index][4] = function_of(stack[index]);
    rows[index][5] = stack[index].place();
  }
  if (operation.nvtx_range) {
    rows.push_back({"", "", "", "", "in range", trace.nvtx_ranges.at(operation.nvtx_range).text});
  }
  for (Row& row : rows) std::ranges::transform(row, row.begin(), printable);
  return rows;
}

std::string finding_text(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  std::vector<Fact> facts;
  std::vector<Row> rows;
  for (const Involved& involved : finding.operations) {
    std::ranges::move(rows_for(trace, symbols, involved), std::back_inserter(rows));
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
  if (!finding.command.empty()) facts.push_back({finding.plan.empty() ? "next" : "rerun", finding.command});

  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (const Fact& fact : facts) widths[0] = std::max(widths[0], fact.label.size());
  for (const Row& row : rows) {
    std::ranges::transform(row, widths, widths.begin(), [](const std::string& cell, size_t width) {
      return std::max(width, cell.size());
    });
  }

  std::string text = std::format("{}: {}\n", kind_name(finding.kind), printable(finding.summary));
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      if (widths.at(column) != 0) text += std::format("  {:{}}", row.at(column), widths.at(column));
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  for (const Fact& fact : facts) {
    text += std::format("  {:{}}  {}\n", fact.label, widths[0], printable(fact.text));
  }
  return text;
}

std::string totals(const Report& report) {
  std::string text = counted(report.operations, "operation", "operations");
  const auto [same, differ, unstable] = report.readbacks;
  if (same + differ + unstable != 0) {
    text += std::format("; readbacks: {} same, {} differ, {} unstable", same, differ, unstable);
  }
  if (report.runs.value_or(0) != 0) {
    text += std::format("; {} tried", counted(*report.runs, "order", "orders"));
  }
  return text;
}

}  // namespace

std::string note_text(const Trace& trace, Symbolizer& symbols, const Finding& unproved) {
  std::string places;
  for (const Involved& involved : unproved.operations) {
    if (!is_essential(involved.role)) continue;
    places += std::format("{}#{}{}", places.empty() ? "" : ", ", involved.operation,
                          place_of(trace, symbols, involved.operation));
  }
  return std::format("{}: {} ({})", kind_name(unproved.kind), unproved.summary, places);
}

std::string text_report(const Trace& trace, Symbolizer& symbols, const Report& report) {
  std::string text;
  std::istringstream tool_output(report.tool_output);
  for (std::string line; std::getline(tool_output, line);) text += printable(line) + '\n';
  for (const Finding& finding : report.findings) text += finding_text(trace, symbols, finding) + '\n';
  const char* doubt_label = report.findings.empty() ? "cannot tell" : "note";
  for (const std::string& doubt : report.doubts) {
    text += std::format("{}: {}\n", doubt_label, printable(doubt));
  }
  for (const std::string& note : report.notes) text += std::format("note: {}\n", printable(note));
  for (const Finding& unproved :
       std::span(report.unproved).first(std::min(report.unproved.size(), most_unproved))) {
    text += std::format("note: {}\n", printable(note_text(trace, symbols, unproved)));
  }
  if (report.unproved.size() > most_unproved) {
    text += std::format("note: {} more like those are in the JSON report\n",
                        report.unproved.size() - most_unproved);
  }
  if (report.verdict() == Verdict::clean) text += std::format("clean: {}\n", report.checked);
  return text + totals(report) + '\n';
}

}  // namespace culprit
