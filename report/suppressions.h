#pragma once

#include "diagnose/symbols.h"
#include "verdict/finding.h"

namespace culprit {

// Findings that a team knows of and cannot fix yet. A file has one a line: id:GLOB, kernel:GLOB or
// stack:GLOB.
class Suppressions {
 public:
  // Throws BadInput, naming the file and the line.
  explicit Suppressions(const std::vector<std::filesystem::path>& files);

  // Moves the findings that match into `suppressed`.
  void apply(const Trace& trace, Symbolizer& symbols, Report& report);
  std::vector<std::string> notes_on_unused() const;

 private:
  struct Entry {
    enum class By { id, kernel, stack };
    By by{};
    std::string glob;
    // The file and the line.
    std::string place;
    bool used = false;

    bool matches(const Trace& trace, Symbolizer& symbols, const Finding& finding) const;
  };

  void add(std::string_view line, const std::string& place);

  std::vector<Entry> entries_;
};

}  // namespace culprit
