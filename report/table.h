#pragma once

#include <string>
#include <vector>

namespace culprit {

using Row = std::vector<std::string>;

// Indented, in aligned columns, with every cell made printable. A column that is empty throughout is left
// out.
std::string table_text(std::vector<Row> rows, size_t least_first_width = 0);

}  // namespace culprit
