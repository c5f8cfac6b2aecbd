#include "replay/prove/fuzz.h"

#include "base/units.h"
#include "replay/prove/order_search.h"

namespace culprit {

Report fuzz(const Bench& bench, const FuzzOptions& options) {
  Report report = begin_report(bench.model);
  if (!bench.model.has_work()) return report;
  Investigation investigation(bench, report);
  if (investigation.control().outcome().fault && investigation.control().is_faithful()) {
    report_fault_in_any_order(investigation);
  }

  uint64_t runs = 0;
  for (; runs < options.runs && report.findings.empty(); ++runs) {
    bench.progress(std::format("order {} of {}", runs + 1, options.runs));
    search_order(investigation, options.seed + runs, [](OpId) { return true; });
  }
  report.runs = runs;
  report.checked = std::format("{} {}", counted(runs, "legal order", "legal orders"),
                               report.set_aside.empty() ? "changed nothing" : "gave no evidence of a race");
  if (bench.model.readbacks().empty()) {
    report.notes.emplace_back("the trace has no readback, so only a fault could have shown");
  }
  investigation.finish();
  return report;
}

}  // namespace culprit
