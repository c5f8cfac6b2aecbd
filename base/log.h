#pragma once

#include <format>
#include <string_view>

namespace culprit {

// Writes "culprit: MESSAGE" to standard error, as one printable line. It bypasses stdio, because in a
// recorded process those locks and buffers are the program's.
void say(std::string_view message);

// Whether CULPRIT_LOG is set, to anything but 0.
bool is_logging();

// For those who debug culprit itself: says what it is doing, with the process and the time.
void write_log(std::string_view message);

template <class... Values>
void debug_log(std::format_string<Values...> format, Values&&... values) {
  if (is_logging()) write_log(std::format(format, std::forward<Values>(values)...));
}

}  // namespace culprit
