#include "report/table.h"

#include <algorithm>
#include <format>

#include "base/printable.h"

namespace culprit {

std::string table_text(std::vector<Row> rows, size_t least_first_width) {
  std::vector<size_t> widths{least_first_width};
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      if (widths[column] != 0) text += std::format("  {:{}}", row[column], widths[column]);
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace culprit
