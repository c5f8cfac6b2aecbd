#include "tools/exemptions.h"

#include <format>

#include "base/units.h"
#include "diagnose/identity.h"
#include "report/earlier_report.h"

namespace culprit {

Exemptions::Exemptions(const SearchLimits& limits)
    : suppressions_(limits.suppress),
      baseline_(limits.baseline.empty() ? ReportBaseline() : read_baseline(limits.baseline)),
      unused_skips_(limits.skip.begin(), limits.skip.end()) {}

void Exemptions::expect_other_shards() {
  has_other_shards_ = true;
  baseline_.forbid_renames();
}

void Exemptions::note_skips(const Scope& scope) {
  for (const std::string& glob : scope.skips_that_matched()) unused_skips_.erase(glob);
}

void Exemptions::suppress(const Trace& trace, Symbolizer& symbols, Ledger& ledger) {
  const Matchers matchers = matchers_for(trace, symbols);
  suppressions_.apply(matchers, ledger);
  baseline_.apply(trace, matchers, ledger);
}

std::vector<std::string> Exemptions::notes() const {
  if (has_other_shards_) return {};
  std::vector<std::string> notes = suppressions_.unused();
  for (std::string& place : notes) place = std::format("the suppression at {} matched nothing", place);
  for (const std::string& glob : unused_skips_)
    notes.push_back(std::format("--skip '{}' matched no test and no kernel", glob));
  if (const std::set<std::string>& gone = baseline_.gone(); !gone.empty()) {
    notes.push_back(std::format("{} of the baseline did not come again, such as {}",
                                counted(gone.size(), "finding", "findings"), *gone.begin()));
  }
  return notes;
}

}  // namespace culprit
