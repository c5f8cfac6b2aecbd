#include "interpose/snapshot/trigger.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <format>

#include "base/error.h"
#include "base/spelling.h"
#include "base/units.h"

namespace culprit {

Trigger Trigger::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const std::string_view value = colon == std::string_view::npos ? "" : trimmed(text.substr(colon + 1));
  const auto kind = enum_named<Kind>(text.substr(0, colon), "a kind of moment");
  if (const auto count = parse_count(value); count && kind == Kind::operations) return {kind, *count};
  if (const auto time = parse_duration(value); time && kind == Kind::time) return {kind, 0, *time};
  if (kind > Kind::time && value.empty() == (kind == Kind::profiler))
    return {.kind = kind, .glob = std::string(value)};
  throw BadInput(
      std::format("'{}' is not like op:5000, time:30s, kernel:GLOB, range:GLOB or profiler", text));
}

bool Trigger::is_reached(uint64_t done, std::chrono::nanoseconds passed) const {
  return (kind == Kind::operations && done >= operations) || (kind == Kind::time && passed >= time);
}

bool Trigger::is_inside(std::string_view ranges) const {
  constexpr std::string_view separator = " > ";
  while (kind == Kind::range && !ranges.empty()) {
    const std::string name(ranges.substr(0, ranges.find(separator)));
    const std::string without_domain = name.substr(0, name.rfind('@'));
    if (fnmatch(glob.c_str(), name.c_str(), 0) == 0 || fnmatch(glob.c_str(), without_domain.c_str(), 0) == 0)
      return true;
    ranges.remove_prefix(std::min(ranges.size(), name.size() + separator.size()));
  }
  return false;
}

}  // namespace culprit
