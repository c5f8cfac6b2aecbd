#include "verdict/baseline.h"

#include <utility>

namespace culprit {

ReportBaseline::ReportBaseline(std::set<std::string> proved, std::set<std::string> undecided)
    : proved_(std::move(proved)), undecided_(std::move(undecided)), gone_(proved_) {}

void ReportBaseline::apply(const Matchers& matchers, Ledger& ledger) {
  if (proved_.empty() && undecided_.empty()) return;
  for (Entry& entry : ledger.entries) {
    if (entry.as<Refuted>() != nullptr) continue;
    const std::string id = matchers.id_of(entry.finding);
    gone_.erase(id);
    entry.suppressed |= proved_.contains(id) || (entry.as<Undecided>() != nullptr && undecided_.contains(id));
  }
}

}  // namespace culprit
