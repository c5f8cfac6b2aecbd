#include "verdict/tests.h"

#include <algorithm>
#include <format>
#include <map>
#include <unordered_map>

#include "base/hash.h"
#include "base/search.h"
#include "capture_format/test_names.h"

namespace culprit {
namespace {

// It leaves out addresses and lines, which differ from run to run and from edit to edit.
std::string shape_of(const Trace& trace, const Operation& work) {
  std::string shape(kind_name(work));
  if (const auto* launch = work.as<Launch>()) {
    if (const Kernel* kernel = value_at(trace.kernels, launch->kernel)) shape += kernel->name;
    for (const Dimensions& sizes : {launch->grid, launch->block})
      shape += std::format(" {} {} {}", sizes[0], sizes[1], sizes[2]);
  } else if (const auto* copy = work.as<Copy>()) {
    for (const Transfer& transfer : copy->transfers) shape += std::format(" {}", transfer.to.bytes());
  } else if (const auto* memset = work.as<Memset>()) {
    shape += std::format(" {}", memset->to.bytes());
  }
  return shape;
}

}  // namespace

std::vector<std::string> tests_of(const Trace& trace, const Finding& finding) {
  std::vector<std::string> tests;
  for (const Involved& involved : finding.operations) {
    std::string test = is_essential(involved.role) ? test_of(trace, trace[involved.operation]) : "";
    if (!test.empty() && !contains(tests, test)) tests.push_back(std::move(test));
  }
  return tests;
}

bool is_proved_in_any_test(const Entry& entry) {
  const auto* undecided = entry.as<Undecided>();
  return undecided != nullptr ? undecided->why == Undecided::Why::proved_in_other_test
                              : entry.as<Proved>() != nullptr;
}

bool TestRun::is_among(const std::vector<std::string>& tests) const {
  return name.empty() ? tests.empty() : contains(tests, name);
}

bool needs_checking(const Trace& trace, const Operation& operation) {
  return operation.is<Gap>() || trace.is_programs_work(operation);
}

bool may_recur_at(const Trace& trace, const Finding& finding, const std::set<Site>& sites) {
  return std::ranges::any_of(finding.operations, [&](const Involved& involved) {
    if (!is_at_fault(involved.role)) return false;
    const Site site = site_of(trace[involved.operation]);
    // A kernel that races with itself is one suspect, wherever it is launched from.
    if (finding.kind == FindingKind::kernel_race) return contains(sites, site.kernel, &Site::kernel);
    // A race's count has only the instances that the analysis saw, and none of those that a seeded order may
    // find. Its fix is applied wherever its lines meet, so no later replay shows them.
    return (finding.count > 1 || finding.kind == FindingKind::race) && sites.contains(site);
  });
}

std::vector<TestRun> test_runs(const Trace& trace, const std::function<bool(const Operation&)>& searched) {
  std::vector<TestRun> runs;
  std::map<std::string, size_t> by_name;
  std::unordered_map<NvtxId, size_t> by_range;
  size_t previous = 0;
  NvtxId previous_range;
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
      if (!run.name.empty())
        run.work = hash_of_text(std::format("{} {}", run.work, shape_of(trace, operation))).low;
    }
    // Where the rest of a trace is lost, the test that was running may have gone on.
    if (operation.is<Gap>() && !operation.api) {
      Operation lost_work = operation;
      lost_work.nvtx_range = previous_range;
      runs[previous].last_work = operation.id;
      runs[previous].was_searched |= searched(lost_work);
    }
    previous = range->second;
    previous_range = operation.nvtx_range;
  }
  return runs;
}

Ledger ledger_of(const Trace& trace, const Ledger& process, const TestRun& test) {
  Ledger ledger{.search = process.search, .operations = test.operations, .coverage = process.coverage};
  for (const Entry& entry : process.entries) {
    if (test.is_among(tests_of(trace, entry.finding))) {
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
