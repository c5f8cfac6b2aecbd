#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "capture_format/trace.h"
#include "verdict/ledger.h"

// Each test's share of what the check of its process established.

namespace culprit {

// The tests that ran the operations which make up the finding, each once. One test may leave work running
// into the next.
std::vector<std::string> tests_of(const Trace& trace, const Finding& finding);

// Whether an operation in this role makes the finding, and does not merely suffer from it.
inline bool is_at_fault(Role role) { return is_essential(role) && role != Role::victim; }

// Also true where the proof is from a test that --skip leaves out.
bool is_proved_in_any_test(const Entry& entry);

// Whether a check needs to reach the operation: it is work, or a gap, which may hide work.
bool needs_checking(const Trace& trace, const Operation& operation);

// Whether the finding may also have instances at these call sites. A check makes one suspect of all the
// instances between the same lines, whichever tests they are in, and proves only one of them.
bool may_recur_at(const Trace& trace, const Finding& finding, const std::set<Site>& sites);

// What one test did in one process.
struct TestRun {
  // Empty for what lies outside every test.
  std::string name;
  uint64_t operations = 0;
  // The last one that needs checking.
  OpId last_work;
  // The sites of those that were within the search, and whether any of them needed checking.
  std::set<Site> sites;
  bool was_searched = false;
  // A hash of its kernels, their shapes and the sizes of its copies, by which a renamed test is known.
  uint64_t work = 0;

  // Whether a finding with these `tests_of` is its own.
  bool is_among(const std::vector<std::string>& tests) const;
};

// In the order in which they began.
std::vector<TestRun> test_runs(const Trace& trace, const std::function<bool(const Operation&)>& searched);

// A gap counts only against the tests that go on beyond it. Any other doubt is about the whole replay, and so
// counts against every test.
Ledger ledger_of(const Trace& trace, const Ledger& process, const TestRun& test);

}  // namespace culprit
