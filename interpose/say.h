#pragma once

#include <unistd.h>

#include <string>
#include <tuple>

namespace culprit {

// One line in the program's log. It bypasses stdio, whose locks and buffers are the program's.
inline void say(const std::string& message) {
  const std::string line = "culprit: " + message + '\n';
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace culprit
