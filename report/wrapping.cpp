#include "report/wrapping.h"

#include <algorithm>
#include <array>

#include "base/printable.h"

namespace culprit {
namespace {

constexpr size_t nowhere = std::string_view::npos;
// A sentence that ends in a command leads up to it in one of these ways.
constexpr std::array before_commands{"run: culprit ", "run culprit ", "try culprit ", "see culprit "};

// Not inside a character of several bytes.
size_t whole_characters(std::string_view text, size_t most) {
  if (most >= text.size()) return text.size();
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0) == 0x80) --most;
  return most;
}

size_t start_of_command(std::string_view text) {
  size_t first = nowhere;
  for (const std::string_view words : before_commands) {
    if (const size_t found = text.find(words); found != nowhere)
      first = std::min(first, text.find("culprit", found));
  }
  return first;
}

// Up to the next space that is outside backquotes.
size_t end_of_word(std::string_view text, size_t start) {
  const size_t close = text[start] == '`' ? text.find('`', start + 1) : nowhere;
  return std::min(text.find(' ', close == nowhere ? start : close), text.size());
}

}  // namespace

std::string wrapped(std::string_view start, std::string_view text, size_t indent) {
  indent = std::min(indent, report_width / 2);
  const std::string safe = printable(text);
  const size_t command = start_of_command(safe);
  std::string lines;
  std::string line(start);
  const auto end_line = [&] {
    lines += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    line.assign(indent, ' ');
  };
  for (size_t next = 0; next < safe.size();) {
    const size_t end = next >= command ? safe.size() : end_of_word(safe, next);
    std::string_view word = std::string_view(safe).substr(next, end - next);
    if (next != 0 && line.size() + word.size() > report_width) end_line();
    // cuDNN and cuBLAS have kernels whose names alone are longer than a line.
    const bool stays_whole = next >= command || word.find_first_of("/`") != nowhere;
    while (!stays_whole && line.size() + word.size() > report_width) {
      const size_t part = whole_characters(word, report_width - std::min(line.size(), report_width));
      line += word.substr(0, part);
      word.remove_prefix(part);
      end_line();
    }
    line.append(word).push_back(' ');
    next = end + 1;
  }
  end_line();
  return lines;
}

std::string unwrapped(std::string_view text) {
  std::string joined;
  for (size_t end = 0; (end = text.find("\n    ")) != nowhere;) {
    joined.append(text.substr(0, end)).push_back(' ');
    text.remove_prefix(std::min(text.find_first_not_of(' ', end + 1), text.size()));
  }
  return joined.append(text);
}

std::string clipped(std::string_view text, size_t width) {
  constexpr std::string_view dots = "...";
  std::string safe = printable(text);
  if (safe.size() <= width) return safe;
  return safe.substr(0, whole_characters(safe, std::max(width, dots.size()) - dots.size())).append(dots);
}

}  // namespace culprit
