#include "tools/scope.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "capture_format/test_names.h"
#include "diagnose/names.h"
#include "verdict/tests.h"

namespace culprit {
namespace {

// A name that is copied whole must match too, though pytest's have brackets in them.
bool test_matches(const std::string& test, const std::string& glob) {
  return !test.empty() && (test == glob || fnmatch(glob.c_str(), test.c_str(), 0) == 0);
}

}  // namespace

Scope::Scope(const Trace& trace, Symbolizer& symbols, const SearchLimits& limits)
    : trace_(trace), symbols_(symbols), limits_(limits) {
  if (limits.skip.empty()) return;
  const auto any_glob = [&](const auto& matches) {
    bool any = false;
    for (const std::string& glob : limits.skip | std::views::filter(matches)) {
      matched_.insert(glob);
      any = true;
    }
    return any;
  };
  std::set<NvtxId> ranges;
  std::set<KernelId> kernels;
  for (const Operation& operation : trace.operations) {
    if (ranges.insert(operation.nvtx_range).second) {
      const std::string test = test_of(trace, operation);
      if (any_glob([&](const std::string& glob) { return test_matches(test, glob); }))
        skipped_tests_.insert(operation.nvtx_range);
    }
    const auto* launch = operation.as<Launch>();
    if (launch != nullptr && kernels.insert(launch->kernel).second &&
        any_glob([&](const std::string& glob) { return name_matches(trace, operation, glob); }))
      skipped_kernels_.insert(launch->kernel);
    if (is_skipped(operation)) continue;
    kept_sites_.insert(site_of(operation));
    if (needs_checking(trace, operation)) last_kept_work_ = operation.id;
  }
}

bool Scope::is_in_skipped_test(const Operation& operation) const {
  return skipped_tests_.contains(operation.nvtx_range);
}

bool Scope::is_skipped(const Operation& operation) const {
  return is_in_skipped_test(operation) || skipped_kernels_.contains(site_of(operation).kernel);
}

bool Scope::matches_only(const Operation& operation) {
  const std::string& only = limits_.only;
  if (only.empty()) return true;
  const auto [entry, added] = only_.try_emplace(site_of(operation));
  if (added) entry->second = symbols_.stack_matches(operation, only) || name_matches(trace_, operation, only);
  return entry->second;
}

bool Scope::has(const Operation& operation) {
  // A gap may hide work that --only matches.
  return !is_skipped(operation) && (operation.is<Gap>() || matches_only(operation));
}

bool Scope::has_site_of(const Operation& operation) {
  return (!is_skipped(operation) || kept_sites_.contains(site_of(operation))) && matches_only(operation);
}

bool Scope::has_work() {
  return std::ranges::any_of(trace_.operations, [&](const Operation& operation) {
    return needs_checking(trace_, operation) && has(operation);
  });
}

void Scope::leave_out_entries(Ledger& ledger) const {
  std::vector<Entry> kept;
  for (Entry& entry : ledger.entries) {
    bool has_skipped_kernel = false;
    // Any one of a fault's candidates may be the one at fault.
    bool has_kept_candidate = false;
    bool is_all_skipped = !entry.finding.operations.empty();
    for (const Involved& involved : entry.finding.operations) {
      if (!is_essential(involved.role)) continue;
      const Operation& operation = trace_[involved.operation];
      has_skipped_kernel |=
          is_at_fault(involved.role) && skipped_kernels_.contains(site_of(operation).kernel);
      has_kept_candidate |= involved.role == Role::candidate && !is_skipped(operation);
      is_all_skipped &= is_in_skipped_test(operation);
    }
    if (has_skipped_kernel && !has_kept_candidate) continue;
    if (is_all_skipped && !may_recur_at(trace_, entry.finding, kept_sites_)) continue;
    if (is_all_skipped && entry.as<Proved>() != nullptr)
      entry.resolution = Undecided{Undecided::Why::proved_in_other_test};
    kept.push_back(std::move(entry));
  }
  ledger.entries = std::move(kept);
}

void Scope::mark(Ledger& ledger) const {
  if (ledger.coverage) {
    std::vector<BlindSpot>& spots = ledger.coverage->blind_spots;
    if (!limits_.only.empty()) spots.push_back({BlindSpot::Kind::outside_only});
    for (const std::string& glob : limits_.skip)
      spots.push_back({.kind = BlindSpot::Kind::skipped, .name = glob});
  }
  if (matched_.empty()) return;
  leave_out_entries(ledger);
  std::erase_if(ledger.doubts, [&](const Remark& doubt) {
    return doubt.reason == Remark::Reason::cut && doubt.at > last_kept_work_;
  });
}

}  // namespace culprit
