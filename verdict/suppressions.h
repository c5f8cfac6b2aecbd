#pragma once

#include <filesystem>
#include <functional>

#include "verdict/ledger.h"

namespace culprit {

// What a suppression can know a finding by. It takes the symbols of the finding's trace to tell.
struct Matchers {
  std::function<std::string(const Finding&)> id_of;
  std::function<bool(OpId, const std::string& glob)> name_matches;
  std::function<bool(OpId, const std::string& glob)> stack_matches;
};

// Findings that a team knows of and cannot fix yet. A file has one a line: id:GLOB, kernel:GLOB or
// stack:GLOB.
class Suppressions {
 public:
  // Throws BadInput, naming the file and the line.
  explicit Suppressions(const std::vector<std::filesystem::path>& files);

  // Marks the findings that match, and the undecided suspects, which would fail a gate just as well.
  void apply(const Matchers& matchers, Ledger& ledger);
  // The file and line of each that has matched nothing.
  std::vector<std::string> unused() const;

 private:
  enum class By { id, kernel, stack };
  friend constexpr auto names_of(By) { return names("id", "kernel", "stack"); }

  struct Line {
    By by{};
    std::string glob;
    // The file and the line.
    std::string place;
    bool used = false;

    bool matches(const Matchers& matchers, const Finding& finding) const;
  };

  void add(std::string_view line, const std::string& place);

  std::vector<Line> lines_;
};

}  // namespace culprit
