#include "report/suppressions.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "base/typed_text.h"
#include "base/units.h"
#include "diagnose/names.h"
#include "report/identity.h"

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
  // In the order of their enum.
  constexpr auto keys = std::to_array<std::string_view>({"id", "kernel", "stack"});
  const size_t end = line.find_first_of(":=");
  const std::string_view glob = end == std::string_view::npos ? "" : unquoted(trimmed(line.substr(end + 1)));
  if (glob.empty()) throw BadInput(std::format("'{}' is not like id:GLOB, kernel:GLOB or stack:GLOB", line));
  const auto by = static_cast<Entry::By>(index_of(line.substr(0, end), keys, "a key"));
  entries_.push_back({by, std::string(glob), place});
}

bool Suppressions::Entry::matches(const Trace& trace, Symbolizer& symbols, const Finding& finding) const {
  if (by == By::id)
    return fnmatch(glob.c_str(), finding_id(trace, symbols, finding).c_str(), FNM_CASEFOLD) == 0;
  return std::ranges::any_of(finding.operations, [&](const Involved& involved) {
    const Operation& operation = trace[involved.operation];
    return is_essential(involved.role) &&
           (by == By::kernel ? name_matches(trace, operation, glob) : symbols.stack_matches(operation, glob));
  });
}

void Suppressions::apply(const Trace& trace, Symbolizer& symbols, Report& report) {
  std::erase_if(report.findings, [&](const Finding& finding) {
    bool known = false;
    for (Entry& entry : entries_) {
      if (entry.matches(trace, symbols, finding)) known = entry.used = true;
    }
    if (known) report.suppressed.push_back(finding);
    return known;
  });
  if (report.suppressed.empty() || !report.findings.empty()) return;
  // What the suppressed finding hid must not pass for clean.
  report.checked = "every finding is suppressed";
  std::ranges::move(std::exchange(report.lesser_doubts, {}), std::back_inserter(report.doubts));
  if (trace.first_fatal_error() != nullptr)
    report.doubts.emplace_back("the program faulted, so what it would have done next was not checked");
  if (report.live) report.doubts.emplace_back("the live runs stopped at the suppressed finding");
}

std::vector<std::string> Suppressions::notes_on_unused() const {
  std::vector<std::string> notes;
  for (const Entry& entry : entries_) {
    if (!entry.used) notes.push_back(std::format("the suppression at {} matched nothing", entry.place));
  }
  return notes;
}

}  // namespace culprit
