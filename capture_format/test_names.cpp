#include "capture_format/test_names.h"

#include <utility>

namespace culprit {
namespace {

constexpr std::string_view mark = "test: ";
constexpr std::string_view separator = " > ";

// The test's name as it is stored, and the ranges inside it.
std::pair<std::string_view, std::string_view> split(const Trace& trace, const Operation& operation) {
  if (!operation.nvtx_range) return {};
  std::string_view text = trace.nvtx_ranges.at(operation.nvtx_range).text;
  if (!text.starts_with(mark)) return {{}, text};
  text.remove_prefix(mark.size());
  const size_t end = text.find(separator);
  if (end == std::string_view::npos) return {text, {}};
  return {text.substr(0, end), text.substr(end + separator.size())};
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
  const std::string_view stored = split(trace, operation).first;
  std::string name;
  for (size_t at = 0; at < stored.size(); at += stored.substr(at, 2) == ">>" ? 2 : 1) name += stored[at];
  return name;
}

std::string_view ranges_of(const Trace& trace, const Operation& operation) {
  return split(trace, operation).second;
}

}  // namespace culprit
