#include "report/table.h"

#include <algorithm>
#include <format>
#include <span>

#include "base/printable.h"
#include "report/wrapping.h"

namespace culprit {
namespace {

// Of the row's first cells, one for each width.
std::string aligned(const Row& row, std::span<const size_t> widths) {
  std::string text;
  for (size_t column = 0; column < widths.size(); ++column) {
    if (widths[column] != 0)
      text += std::format("  {:{}}", column < row.size() ? row[column] : "", widths[column]);
  }
  return text;
}

std::string whole_line(const Row& row, std::span<const size_t> widths) {
  const std::string line = aligned(row, widths);
  return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

// The columns in the left half stay aligned, and the other cells flow beside them.
std::string wrapped_lines(const Row& row, std::span<const size_t> widths) {
  while (aligned({}, widths).size() + 2 > report_width / 2) widths = widths.first(widths.size() - 1);
  std::string rest;
  for (const std::string& cell : std::span(row).subspan(std::min(widths.size(), row.size()))) {
    if (!cell.empty()) rest += (rest.empty() ? "" : "  ") + cell;
  }
  const std::string start = aligned(row, widths) + "  ";
  return wrapped(start, rest, std::max<size_t>(start.size(), 4));
}

// Returns the width of each column.
std::vector<size_t> make_printable(std::vector<Row>& rows, size_t least_first_width) {
  std::vector<size_t> widths{least_first_width};
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  return widths;
}

}  // namespace

std::string table_text(std::vector<Row> rows, size_t least_first_width) {
  const std::vector<size_t> widths = make_printable(rows, least_first_width);
  const bool fits = aligned({}, widths).size() <= report_width;
  std::string text;
  for (const Row& row : rows) text += fits ? whole_line(row, widths) : wrapped_lines(row, widths);
  return text;
}

std::string unwrapped_table_text(std::vector<Row> rows) {
  const std::vector<size_t> widths = make_printable(rows, 0);
  std::string text;
  for (const Row& row : rows) text += whole_line(row, widths);
  return text;
}

}  // namespace culprit
