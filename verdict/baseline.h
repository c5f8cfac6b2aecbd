#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "verdict/suppressions.h"
#include "verdict/tests.h"

namespace culprit {

// How many entries of one process have this id and concern this test. An id alone names only kernels and
// their callers, which many tests and many bugs may share.
struct Occurrence {
  std::string id;
  std::string test;
  // The test's `TestRun::work`.
  std::string work;
  uint64_t proved = 0;
  uint64_t undecided = 0;
};

std::vector<Occurrence> occurrences_in(const Trace& trace, const Matchers& matchers,
                                       std::span<const Finding> proved, std::span<const Finding> undecided);

// What an earlier report had, so that a gate fails only on what is new.
class ReportBaseline {
 public:
  ReportBaseline() = default;
  // An id with no occurrence is from an older report, and stands for any test.
  ReportBaseline(std::set<std::string> proved, std::set<std::string> undecided,
                 std::span<const Occurrence> occurrences);

  // Suppresses what is not new. A suspect that was undecided and is now proved is new: nobody has seen that
  // bug yet. So is a known id in another test, or more often in the same one.
  void apply(const Trace& trace, const Matchers& matchers, Ledger& ledger);
  // For a part of a suite, where a test that is missing may be in another part and not renamed.
  void forbid_renames() { allows_renames_ = false; }
  // The ids of its findings that have not come again.
  const std::set<std::string>& gone() const { return gone_; }

 private:
  struct Known {
    Occurrence earlier;
    // The name that its test has now, once it has come again.
    std::optional<std::string> taken_by;
  };

  bool allows(const Occurrence& now, bool is_proved, std::span<const TestRun> runs);

  std::set<std::string> proved_;
  std::set<std::string> undecided_;
  std::map<std::string, std::vector<Known>> known_by_id_;
  std::set<std::string> gone_;
  bool allows_renames_ = true;
};

}  // namespace culprit
