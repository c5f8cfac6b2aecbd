#include "replay/prove/fuzz.h"

#include "replay/prove/order_search.h"

namespace culprit {

Ledger fuzz(const Bench& bench, const FuzzOptions& options) {
  Ledger ledger = begin_ledger(bench.model, SearchKind::orders);
  if (!bench.model.has_work()) return ledger;
  Investigation investigation(bench, ledger);
  if (investigation.control().outcome().fault && investigation.control().is_faithful()) {
    report_fault_in_any_order(investigation);
  }

  uint64_t runs = 0;
  for (; runs < options.runs && !ledger.has_findings(); ++runs) {
    bench.progress(std::format("order {} of {}", runs + 1, options.runs));
    search_order(investigation, options.seed + runs, [](OpId) { return true; });
  }
  ledger.runs = runs;
  if (bench.model.readbacks().empty()) {
    ledger.notes.push_back({Remark::Reason::no_readback});
  }
  investigation.finish();
  return ledger;
}

}  // namespace culprit
