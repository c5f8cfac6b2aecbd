#pragma once

#include <string>

namespace culprit {

// Writes a text report to standard output, in colour if that is a terminal and NO_COLOR is not set.
void print_report(const std::string& text);

}  // namespace culprit
