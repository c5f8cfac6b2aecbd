#pragma once

#include <map>
#include <set>
#include <string>

#include "diagnose/symbols.h"
#include "tools/options.h"
#include "verdict/ledger.h"

namespace culprit {

// What --only and --skip leave of one trace to be searched. The replay still runs all of it.
class Scope {
 public:
  // It refers to all three. So does a ledger that it has marked, to the limits.
  Scope(const Trace& trace, Symbolizer& symbols, const SearchLimits& limits);

  bool has(const Operation& operation);
  // Whether it has this operation or another from the same lines. The search takes those as one.
  bool has_site_of(const Operation& operation);
  // Whether it has any work, or a gap that is not skipped.
  bool has_work();
  const std::set<std::string>& skips_that_matched() const { return matched_; }

  // Takes out what the search said of skipped tests and kernels, and names both flags as blind spots.
  void mark(Ledger& ledger) const;

 private:
  bool matches_only(const Operation& operation);
  bool is_in_skipped_test(const Operation& operation) const;
  bool is_skipped(const Operation& operation) const;
  void leave_out_entries(Ledger& ledger) const;

  const Trace& trace_;
  Symbolizer& symbols_;
  const SearchLimits& limits_;
  std::map<Site, bool> only_;
  std::set<NvtxId> skipped_tests_;
  std::set<KernelId> skipped_kernels_;
  std::set<std::string> matched_;
  // These two are filled only under --skip.
  std::set<Site> kept_sites_;
  OpId last_kept_work_;
};

}  // namespace culprit
