#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <format>
#include <span>

#include "base/error.h"
#include "base/search.h"

namespace culprit {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

std::optional<uint64_t> parse_scaled(std::string_view text, std::span<const Unit> units) {
  text = trimmed(text);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;
  const Unit* unit = first_with(units, lowercase(trimmed({rest, text.end()})), &Unit::name);
  if (unit == nullptr) return std::nullopt;
  const double scaled = number * unit->scale;
  if (!(scaled >= 0 && scaled < 0x1p62)) return std::nullopt;
  return static_cast<uint64_t>(scaled);
}

}  // namespace

std::string format_size(uint64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte", "bytes");
  constexpr std::array names{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double number = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; number >= 1024; ++unit) number /= 1024;
  std::string digits = std::format("{:.1f}", number);
  if (digits.ends_with(".0")) digits.resize(digits.size() - 2);
  return digits + ' ' + names.at(unit);
}

std::string format_duration(std::chrono::nanoseconds time) {
  const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(time).count();
  return microseconds % 1000 == 0 ? std::format("{}ms", microseconds / 1000)
                                  : std::format("{}us", microseconds);
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
  return std::format("{} {}", count, count == 1 ? one : many);
}

std::optional<uint64_t> parse_count(std::string_view text) {
  const std::string digits = lowercase(trimmed(text));
  const bool hexadecimal = digits.starts_with("0x");
  const char* end = digits.data() + digits.size();
  uint64_t count = 0;
  const auto parsed =
      std::from_chars(digits.data() + (hexadecimal ? 2 : 0), end, count, hexadecimal ? 16 : 10);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
  return count;
}

std::optional<uint64_t> parse_size(std::string_view text) {
  static constexpr auto units = std::to_array<Unit>({
      {"", 1},
      {"b", 1},
      {"k", 0x1p10},
      {"kb", 0x1p10},
      {"kib", 0x1p10},
      {"m", 0x1p20},
      {"mb", 0x1p20},
      {"mib", 0x1p20},
      {"g", 0x1p30},
      {"gb", 0x1p30},
      {"gib", 0x1p30},
      {"t", 0x1p40},
      {"tb", 0x1p40},
      {"tib", 0x1p40},
  });
  return parse_scaled(text, units);
}

std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  static constexpr auto units = std::to_array<Unit>({{"ns", 1},
                                                     {"us", 1e3},
                                                     {"µs", 1e3},
                                                     {"ms", 1e6},
                                                     {"s", 1e9},
                                                     {"m", 60e9},
                                                     {"min", 60e9},
                                                     {"h", 3600e9}});
  const auto nanoseconds = parse_scaled(text, units);
  if (!nanoseconds) return std::nullopt;
  return std::chrono::nanoseconds(*nanoseconds);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lowercase(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

uint64_t require_size(std::string_view text) {
  if (const auto size = parse_size(text)) return *size;
  throw BadInput(std::format("'{}' is not a size such as 4096, 64M or 8G", text));
}

std::chrono::nanoseconds require_duration(std::string_view text) {
  if (const auto time = parse_duration(text)) return *time;
  throw BadInput(std::format("'{}' is not a time such as 500ms, 30s or 5m", text));
}

}  // namespace culprit
