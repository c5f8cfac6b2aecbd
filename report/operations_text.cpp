#include "report/operations_text.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/printable.h"
#include "base/units.h"
#include "capture_format/test_names.h"
#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "diagnose/source_files.h"
#include "report/wrapping.h"

namespace culprit {
namespace {

constexpr size_t most_frames = 3;
constexpr size_t longest_function = 44;
constexpr size_t gap = 2;

// Operation, stream, function, place.
using Cells = std::array<std::string, 4>;
using Widths = std::array<size_t, 4>;

struct Rows {
  const Involved* involved = nullptr;
  Origin origin;
  bool is_repeat = false;
  // The first has the operation and its innermost frame, and each of the others one more frame.
  std::vector<Cells> cells;
  // Too wide for the table, so that its frames go below it.
  bool is_stacked = false;
};

void widen(Widths& widths, const Rows& rows) {
  for (const Cells& cells : rows.cells) {
    for (size_t column = 0; column < cells.size(); ++column)
      widths.at(column) = std::max(widths.at(column), cells.at(column).size());
  }
}

size_t total(const Widths& widths) {
  return std::accumulate(widths.begin(), widths.end(), gap * (widths.size() - 1));
}

// Takes the widest operations out of the table until the rest fit.
Widths fit(std::vector<Rows>& operations, size_t room) {
  const auto own_width = [](const Rows& rows) {
    Widths widths{};
    widen(widths, rows);
    return rows.is_stacked ? 0 : total(widths);
  };
  for (;;) {
    Widths widths{};
    for (const Rows& rows : operations) {
      if (!rows.is_stacked) widen(widths, rows);
    }
    if (total(widths) <= room) return widths;
    std::ranges::max_element(operations, {}, own_width)->is_stacked = true;
  }
}

std::string joined(std::span<const std::string> cells, const Widths& widths = {}) {
  std::string text;
  for (size_t column = 0; column < cells.size(); ++column) {
    const size_t width = std::max(widths.at(column), cells[column].size());
    if (width != 0) text += cells[column] + std::string(width + gap - cells[column].size(), ' ');
  }
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

Rows rows_for(const Trace& trace, Symbolizer& symbols, const Involved& involved, bool is_repeat) {
  const Operation& operation = trace[involved.operation];
  Rows rows{&involved, origin_of(trace, symbols, operation), is_repeat};
  for (const SourceFrame* frame : frames_to_show(rows.origin, is_repeat ? Role::echo : involved.role))
    rows.cells.push_back({"", "", printable(function_text(*frame)), printable(frame->place())});
  if (rows.cells.empty()) rows.cells.emplace_back();
  rows.cells.front()[0] = printable(headline(trace, operation));
  rows.cells.front()[1] = lane_text(operation);
  return rows;
}

std::string frames_text(const std::string& start, const Rows& rows, const Widths& widths) {
  const std::string margin(start.size(), ' ');
  std::string text;
  if (rows.is_stacked) text = wrapped(start, joined(std::span(rows.cells.front()).first(2)), margin.size());
  for (const Cells& cells : rows.cells) {
    if (!rows.is_stacked) {
      text += (text.empty() ? start : margin) + joined(cells, widths) + '\n';
    } else if (const std::string frame = joined(std::span(cells).last(2)); !frame.empty()) {
      text += wrapped(margin, frame, margin.size());
    }
  }
  return text;
}

std::string context_text(const Trace& trace, const Rows& rows, size_t indent, SourceQuoter& quoter) {
  const Operation& operation = trace[rows.involved->operation];
  const SourceFrame* lead = rows.origin.lead();
  const std::string source = lead == nullptr || rows.is_repeat ? "" : quoter.quote(lead->source, indent);
  std::string route = is_essential(rows.involved->role) && !rows.is_repeat ? route_text(rows.origin) : "";
  if (const std::string range = range_text(trace, operation); !range.empty())
    route += (route.empty() ? "" : ", ") + range;
  return route.empty() ? source : source + wrapped(std::string(indent, ' '), route, indent);
}

}  // namespace

std::string SourceQuoter::quote(const SourceLine& place, size_t indent) {
  if (source_ == Source::hidden || !quoted_.emplace(place.file, place.line).second) return "";
  const std::vector<NumberedLine> lines = source_excerpt(trace_, place);
  if (lines.empty() || lines.front().text.empty()) return "";
  return clipped(std::format("{:{}}{} | {}", "", indent, place.line, lines.front().text), report_width) +
         '\n';
}

std::vector<const SourceFrame*> frames_to_show(const Origin& origin, Role role) {
  const SourceFrame* lead = origin.lead();
  if (lead == nullptr) return {};
  std::vector<const SourceFrame*> shown;
  if (origin.sampling_mark != nullptr) shown.push_back(origin.sampling_mark);
  // C++ tends to allocate, free and wait through a wrapper, whose caller matters as much.
  const size_t most = is_essential(role) ? most_frames : lead->managed || role == Role::echo ? 1 : 2;
  size_t native = 0;
  size_t managed = 0;
  for (const SourceFrame* frame : origin.frames) {
    if (frame != lead && (most == 1 || frame->source.function == "<module>")) continue;
    if (++(frame->managed ? managed : native) <= most) shown.push_back(frame);
  }
  return shown;
}

std::string function_text(const SourceFrame& frame) {
  const std::string& name = frame.source.function;
  return name.size() <= longest_function || frame.managed ? name : bare_name(name);
}

std::string route_text(const Origin& origin) {
  if (origin.call.empty() && !origin.in_backward) return "";
  return std::format(
      "via {}{}{} ({} folded)", origin.call, origin.in_backward && !origin.call.empty() ? ", in " : "",
      origin.in_backward ? "that line's backward pass" : "", counted(origin.folded, "frame", "frames"));
}

std::string range_text(const Trace& trace, const Operation& operation) {
  const std::string ranges = ranges_of(trace, operation);
  return ranges.empty() ? "" : std::format("in range {}", ranges);
}

std::string lane_text(const Operation& operation) {
  if (operation.in_graph) return std::format("graph #{}", operation.in_graph);
  return operation.stream ? std::format("stream {}", operation.stream) : "";
}

std::string operations_text(const Trace& trace, Symbolizer& symbols, const Finding& finding,
                            size_t label_width, SourceQuoter& quoter) {
  std::vector<Rows> operations;
  std::set<Site> candidate_sites;
  size_t number_width = 0;
  for (const Involved& involved : finding.operations) {
    const Operation& operation = trace[involved.operation];
    const bool is_repeat =
        involved.role == Role::echo ||
        (involved.role == Role::candidate && !candidate_sites.insert(site_of(operation)).second);
    operations.push_back(rows_for(trace, symbols, involved, is_repeat));
    number_width = std::max(number_width, std::format("#{}", operation.id).size());
  }
  const size_t indent = label_width + number_width + 3 * gap;
  const Widths widths = fit(operations, report_width - std::min(indent, report_width / 2));
  std::string text;
  for (const Rows& rows : operations) {
    const std::string start =
        std::format("  {:{}}  {:{}}  ", name_of(rows.involved->role), label_width,
                    std::format("#{}", trace[rows.involved->operation].id), number_width);
    text += frames_text(start, rows, widths) + context_text(trace, rows, indent, quoter);
  }
  return text;
}

}  // namespace culprit
