#include "report/colour.h"

#include <unistd.h>

#include <cstdlib>
#include <format>
#include <iostream>
#include <sstream>

#include "base/search.h"
#include "verdict/finding.h"

// Colour is added to finished text, so that the terminal and report.txt get the same words.

namespace culprit {
namespace {

constexpr std::string_view bold = "1";
constexpr std::string_view faint = "2";
constexpr std::string_view red = "1;31";
constexpr std::string_view green = "1;32";
constexpr std::string_view yellow = "1;33";
constexpr std::string_view cyan = "36";

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && (refusal == nullptr || *refusal == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string painted(std::string_view text, std::string_view colour) {
  return colour.empty() || text.empty() ? std::string(text) : std::format("\033[{}m{}\033[0m", colour, text);
}

std::string_view colour_of_heading(std::string_view word) {
  if (contains(names_of(FindingKind{}), word) || word == "still there") return red;
  if (word == "clean" || word == "no fault" || word == "fixed") return green;
  if (word == "cannot tell" || word == "not exercised") return yellow;
  return word == "note" || word == "suppressed" ? faint : "";
}

// As in "  44 | x = y".
bool is_source(std::string_view line) {
  const size_t bar = line.find_first_not_of(" 0123456789");
  return bar != std::string_view::npos && bar >= 2 && line[bar] == '|' && line[bar - 2] != ' ';
}

std::string coloured(const std::string& text) {
  std::string result;
  // For the rest of a heading's line, and the lines that continue it.
  std::string_view running;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line); result += '\n') {
    const size_t indent = line.find_first_not_of(' ');
    if (indent == 0) {
      const std::string word = line.substr(0, line.find(':'));
      const std::string_view colour = colour_of_heading(word);
      running = colour == red ? bold : "";
      result += painted(word, colour) + painted(line.substr(word.size()), running);
    } else if (indent == 2) {
      const std::string label = line.substr(0, line.find(' ', indent));
      running = "";
      result += painted(label, label == "  fix" ? green : bold) + line.substr(label.size());
    } else {
      result += painted(line, is_source(line) ? cyan : running);
    }
  }
  return result;
}

}  // namespace

void print_report(const std::string& text) {
  std::cout << (wants_colour() ? coloured(text) : text) << std::flush;
}

}  // namespace culprit
