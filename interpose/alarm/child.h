#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace culprit {

// A short-lived program that the recorder runs from inside the recorded one.
struct Child {
  std::vector<std::string> command;
  std::vector<std::string> environment;
  // Without one it reads nothing.
  std::optional<int> input;
  int output = -1;
  std::chrono::seconds limit{};
};

// Kills it, and all in its process group, at the limit. Gives how it went wrong, or nothing.
std::string run_child(const Child& child);

}  // namespace culprit
