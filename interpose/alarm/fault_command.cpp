#include "interpose/alarm/fault_command.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/search.h"
#include "base/units.h"

namespace culprit {
namespace {

// With their quotes. Nothing unless the line is one plain command.
std::optional<std::vector<std::string>> words_of(std::string_view line) {
  constexpr std::string_view operators = ";&|<>()`#\\\n";
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char letter : line) {
    if (letter == '\\' || (quote == 0 && contains(operators, letter))) return std::nullopt;
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      if (!words.back().empty()) words.emplace_back();
      continue;
    }
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    }
    words.back() += letter;
  }
  return words;
}

bool only_wants_a_file(const std::vector<std::string>& words) {
  const std::string program = std::filesystem::path(words.front()).filename();
  if (words.size() == 1) return program != words.front();
  if (program == "sh" || program == "bash") return words.size() == 2 && !words[1].starts_with('-');
  return program == "cp" && contains(words, "-t") && words.back() != "-t";
}

}  // namespace

FaultCommand fault_command(const std::string& line) {
  const auto is_in_line = [&](const char* text) { return line.find(text) != std::string::npos; };
  if (std::ranges::any_of(std::array{"$1", "${1", "$@", "${@", "$*"}, is_in_line)) return {line, true};
  const std::string command(trimmed(line));
  const auto words = words_of(command);
  return words && only_wants_a_file(*words) ? FaultCommand{command + " \"$1\"", true} : FaultCommand{line};
}

}  // namespace culprit
