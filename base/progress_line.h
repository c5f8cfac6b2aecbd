#pragma once

#include <chrono>
#include <string_view>

namespace culprit {

// One line on standard error that rewrites itself, and is gone at the end. Silent unless that is a terminal.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view text);

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  bool shown_ = false;
};

}  // namespace culprit
