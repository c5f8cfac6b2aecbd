#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace culprit {

using Deadline = std::chrono::steady_clock::time_point;

// "512 bytes", "64 KiB", "1.5 GiB".
std::string format_size(uint64_t bytes);

// "250us", "100ms": what parse_duration reads.
std::string format_duration(std::chrono::nanoseconds time);

// "1 launch", "3 launches".
std::string counted(uint64_t count, std::string_view one, std::string_view many);

// Each parser ignores letter case and surrounding blanks, and gives nothing for text of another form.

// "41" or "0x29".
std::optional<uint64_t> parse_count(std::string_view text);
// "4096", "64M", "1.5 GiB". Units are powers of 1024.
std::optional<uint64_t> parse_size(std::string_view text);
// "200us", "5ms", "1.5 s", "10m", "2h".
std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);

// The same, but they throw BadInput.
uint64_t require_size(std::string_view text);
std::chrono::nanoseconds require_duration(std::string_view text);

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);

}  // namespace culprit
