#pragma once

#include <string>

namespace culprit {

// One line in the program's log. It bypasses stdio, whose locks and buffers are the program's.
void say(const std::string& message);

}  // namespace culprit
