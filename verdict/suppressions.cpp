#include "verdict/suppressions.h"

#include <fnmatch.h>

#include <algorithm>
#include <format>

#include "base/error.h"
#include "base/typed_text.h"
#include "base/units.h"
#include "verdict/tests.h"

namespace culprit {

Suppressions::Suppressions(const std::vector<std::filesystem::path>& files) {
  for (const std::filesystem::path& file : files) {
    std::string place = file.string();
    try {
      const std::string text = read_small_file(file);
      for (int number = 0; const std::string_view line : typed_lines(text)) {
        place = std::format("{}:{}", file.string(), ++number);
        add(line, place);
      }
    } catch (const BadInput& problem) {
      throw BadInput(std::format("--suppress: {}: {}", place, problem.what()));
    }
  }
}

void Suppressions::add(std::string_view line, const std::string& place) {
  if (line.empty()) return;
  const size_t end = line.find_first_of(":=");
  const std::string_view glob = end == std::string_view::npos ? "" : unquoted(trimmed(line.substr(end + 1)));
  if (glob.empty()) throw BadInput(std::format("'{}' is not like id:GLOB, kernel:GLOB or stack:GLOB", line));
  lines_.push_back({enum_named<By>(line.substr(0, end), "a key"), std::string(glob), place});
}

bool Suppressions::Line::matches(const Matchers& matchers, const Finding& finding) const {
  if (by == By::id) return fnmatch(glob.c_str(), matchers.id_of(finding).c_str(), FNM_CASEFOLD) == 0;
  const auto& matches_operation = by == By::kernel ? matchers.name_matches : matchers.stack_matches;
  return std::ranges::any_of(finding.operations, [&](const Involved& involved) {
    return is_at_fault(involved.role) && matches_operation(involved.operation, glob);
  });
}

void Suppressions::apply(const Matchers& matchers, Ledger& ledger) {
  for (Entry& entry : ledger.entries) {
    if (entry.as<Refuted>() != nullptr) continue;
    for (Line& line : lines_) {
      if (line.matches(matchers, entry.finding)) entry.suppressed = line.used = true;
    }
  }
}

std::vector<std::string> Suppressions::unused() const {
  std::vector<std::string> places;
  for (const Line& line : lines_) {
    if (!line.used) places.push_back(line.place);
  }
  return places;
}

}  // namespace culprit
