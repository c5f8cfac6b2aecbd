#pragma once

#include <string>
#include <string_view>

namespace culprit {

// Text from a trace or a file, safe for one line of a terminal: control characters, characters that reorder
// text and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

}  // namespace culprit
