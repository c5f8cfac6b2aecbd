#include "diagnose/source_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/search.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

constexpr off_t largest_file = 4 << 20;
constexpr size_t longest_line = 400;
constexpr std::array endings{".c",   ".cc",  ".cpp", ".cxx", ".cu",   ".cuh",   ".h",  ".hh", ".hpp",
                             ".hxx", ".inl", ".py",  ".pyx", ".java", ".scala", ".rs", ".f90"};

// Zero for a file that must not be shown.
size_t size_to_read(const Trace& trace, const fs::path& file) {
  struct stat status{};
  if (!contains(endings, file.extension().string()) || stat(file.c_str(), &status) != 0) return 0;
  const std::chrono::nanoseconds changed =
      std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
  const bool is_as_recorded = std::cmp_less_equal(changed.count(), trace.process.started_unix_nanoseconds);
  return S_ISREG(status.st_mode) && status.st_size <= largest_file && is_as_recorded
             ? static_cast<size_t>(status.st_size)
             : 0;
}

std::string tidied(std::string_view line) {
  std::string text;
  for (const char letter : line.substr(0, longest_line))
    text += letter == '\t' ? "    " : std::string(1, letter);
  return text.substr(0, text.find_last_not_of(" \r") + 1);
}

}  // namespace

std::vector<NumberedLine> source_excerpt(const Trace& trace, const SourceLine& place, int around) {
  if (place.line <= 0 || trace.attachment(attached_findings)) return {};
  // The name that counts is the one behind any links.
  std::error_code ignored;
  const fs::path file = fs::canonical(place.file, ignored);
  std::string text(size_to_read(trace, file), '\0');
  if (text.empty() || !std::ifstream(file).read(text.data(), std::ssize(text))) return {};

  std::vector<NumberedLine> lines;
  size_t indent = longest_line;
  std::string_view rest = text;
  for (int number = 1; !rest.empty() && number - around <= place.line; ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (number < place.line - around) continue;
    lines.push_back({number, tidied(line)});
    indent = std::min(indent, lines.back().text.find_first_not_of(' '));
  }
  if (!contains(lines, place.line, &NumberedLine::number)) return {};
  for (NumberedLine& line : lines) line.text.erase(0, indent);
  return lines;
}

}  // namespace culprit
