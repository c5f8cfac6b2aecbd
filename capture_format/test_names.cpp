#include "capture_format/test_names.h"

#include <algorithm>
#include <format>

namespace culprit {
namespace {

constexpr std::string_view mark = "test: ";
constexpr std::string_view separator = " > ";

// The outermost range that names a test, as it is stored, and the ranges around and inside it.
struct Split {
  std::string_view outside;
  std::string_view test;
  std::string_view inside;
};

// A range that another thread started may lie outside the test's.
Split split(const Trace& trace, const Operation& operation) {
  if (!operation.nvtx_range) return {};
  const std::string_view text = trace.nvtx_ranges.at(operation.nvtx_range).text;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view range = rest.substr(0, rest.find(separator));
    const size_t before = text.size() - rest.size();
    rest.remove_prefix(std::min(rest.size(), range.size() + separator.size()));
    if (range.starts_with(mark))
      return {text.substr(0, before - std::min(before, separator.size())), range.substr(mark.size()), rest};
  }
  return {.outside = text};
}

}  // namespace

// Each '>' of the name is doubled, so that the name cannot hold the separator.
std::string within_test(std::string_view test, std::string_view ranges) {
  std::string text(mark);
  for (const char letter : test) text.append(letter == '>' ? 2 : 1, letter);
  if (!ranges.empty()) text.append(separator).append(ranges);
  return text;
}

std::string test_of(const Trace& trace, const Operation& operation) {
  const std::string_view stored = split(trace, operation).test;
  std::string name;
  for (size_t at = 0; at < stored.size(); at += stored.substr(at, 2) == ">>" ? 2 : 1) name += stored[at];
  return name;
}

std::string ranges_of(const Trace& trace, const Operation& operation) {
  const auto [outside, test, inside] = split(trace, operation);
  return std::format("{}{}{}", outside, outside.empty() || inside.empty() ? "" : separator, inside);
}

}  // namespace culprit
