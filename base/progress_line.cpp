#include "base/progress_line.h"

#include <unistd.h>

#include <cstdio>
#include <format>

#include "base/printable.h"

namespace culprit {
namespace {

constexpr const char* erase_line = "\r\033[K";

}  // namespace

ProgressLine::~ProgressLine() {
  if (shown_) std::fputs(erase_line, stderr);
}

void ProgressLine::show(std::string_view text) {
  if (isatty(STDERR_FILENO) == 0) return;
  shown_ = true;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started_;
  // Short enough not to wrap, which would leave lines behind.
  std::fputs(
      std::format("{}culprit: {:.60} ({:.0f} s)", erase_line, printable(text), elapsed.count()).c_str(),
      stderr);
}

}  // namespace culprit
