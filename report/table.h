#pragma once

#include <string>
#include <vector>

namespace culprit {

using Row = std::vector<std::string>;

// Indented, in aligned columns, with every cell made printable. A column that is empty throughout is left
// out. The rows of a table that is too wide for a report are wrapped.
std::string table_text(std::vector<Row> rows, size_t least_first_width = 0);

// The same with one line for each row, however long, for rows that are searched or copied from.
std::string unwrapped_table_text(std::vector<Row> rows);

}  // namespace culprit
