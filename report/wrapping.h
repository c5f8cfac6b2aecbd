#pragma once

#include <string>
#include <string_view>

namespace culprit {

constexpr size_t report_width = 120;

// `start` and then the text, made printable, in lines that fit. Later lines begin with `indent` spaces. A
// command, or a path without spaces, stays on one line, however long, so that it can be copied.
std::string wrapped(std::string_view start, std::string_view text, size_t indent = 4);

// With each line that continues another joined to it.
std::string unwrapped(std::string_view text);

// Printable, and cut short with "..." if it is longer.
std::string clipped(std::string_view text, size_t width);

}  // namespace culprit
