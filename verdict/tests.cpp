#include "verdict/tests.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/search.h"
#include "capture_format/test_names.h"

namespace culprit {

std::vector<std::string> tests_of(const Trace& trace, const Finding& finding) {
  std::vector<std::string> tests;
  for (const Involved& involved : finding.operations) {
    std::string test = is_essential(involved.role) ? test_of(trace, trace[involved.operation]) : "";
    if (!test.empty() && !contains(tests, test)) tests.push_back(std::move(test));
  }
  return tests;
}

bool needs_checking(const Trace& trace, const Operation& operation) {
  return operation.is<Gap>() || trace.is_programs_work(operation);
}

bool may_recur_at(const Trace& trace, const Finding& finding, const std::set<Site>& sites) {
  return std::ranges::any_of(finding.operations, [&](const Involved& involved) {
    if (!is_essential(involved.role) || involved.role == Role::victim) return false;
    const Site site = site_of(trace[involved.operation]);
    // A kernel that races with itself is one suspect, wherever it is launched from.
    if (finding.kind == FindingKind::kernel_race) return contains(sites, site.kernel, &Site::kernel);
    return finding.count > 1 && sites.contains(site);
  });
}

std::vector<TestRun> test_runs(const Trace& trace, const std::function<bool(const Operation&)>& searched) {
  std::vector<TestRun> runs;
  std::map<std::string, size_t> by_name;
  std::unordered_map<NvtxId, size_t> by_range;
  size_t previous = 0;
  for (const Operation& operation : trace.operations) {
    const auto [range, is_new_range] = by_range.try_emplace(operation.nvtx_range);
    if (is_new_range) {
      const auto [name, is_new_test] = by_name.try_emplace(test_of(trace, operation), runs.size());
      if (is_new_test) runs.push_back({name->first});
      range->second = name->second;
    }
    TestRun& run = runs[range->second];
    ++run.operations;
    const bool is_searched = searched(operation);
    if (is_searched) run.sites.insert(site_of(operation));
    if (needs_checking(trace, operation)) {
      run.last_work = operation.id;
      run.was_searched |= is_searched;
    }
    // Where the rest of a trace is lost, the test that was running may have gone on.
    if (operation.is<Gap>() && !operation.api) runs[previous].last_work = operation.id;
    previous = range->second;
  }
  return runs;
}

Ledger ledger_of(const Trace& trace, const Ledger& process, const TestRun& test) {
  Ledger ledger{.search = process.search, .operations = test.operations, .coverage = process.coverage};
  for (const Entry& entry : process.entries) {
    const std::vector<std::string> tests = tests_of(trace, entry.finding);
    if (test.name.empty() ? tests.empty() : contains(tests, test.name)) {
      ledger.entries.push_back(entry);
    } else if (entry.as<Refuted>() == nullptr && may_recur_at(trace, entry.finding, test.sites)) {
      Entry& shared = ledger.entries.emplace_back(entry);
      if (entry.as<Proved>() != nullptr) shared.resolution = Undecided{Undecided::Why::proved_in_other_test};
    }
  }
  for (const Remark& doubt : process.doubts) {
    if (doubt.reason != Remark::Reason::cut || doubt.at <= test.last_work) ledger.doubts.push_back(doubt);
  }
  // The end of a capture window is only a note for the process.
  for (const Remark& note : process.notes) {
    if (note.reason == Remark::Reason::cut && note.at <= test.last_work) ledger.doubts.push_back(note);
  }
  return ledger;
}

}  // namespace culprit
