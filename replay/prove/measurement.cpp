#include "replay/prove/measurement.h"

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "diagnose/describe.h"
#include "replay/analysis/pools.h"
#include "replay/model/footprint_file.h"

namespace culprit {
namespace {

void report_blind_spots(const Model& model, const Footprints& footprints, Report& report) {
  if (!footprints.without_sanitizer.empty()) {
    report.notes.push_back(
        std::format("the Sanitizer API could not be used ({}), so footprints come from the arguments and "
                    "from comparing memory before and after; "
                    "bounds, unwritten memory and races inside a kernel were not checked",
                    footprints.without_sanitizer));
    return;
  }
  std::vector<OpId> blind;
  for (const Operation& operation : model.operations()) {
    if (footprints.of(operation.id).partly_blind) blind.push_back(operation.id);
  }
  if (blind.empty()) return;
  report.notes.push_back(
      std::format("the probe may have missed accesses of {}, such as {}, made through tensor maps or bulk "
                  "copies or too scattered to keep; "
                  "there, footprints come from the arguments and from comparing memory before and after",
                  counted(blind.size(), "launch", "launches"), mention(model.trace(), blind.front())));
}

void report_pools(const Model& model, Report& report) {
  const std::vector<OpId> pools = find_pools(model);
  if (pools.empty()) return;
  const std::string others =
      pools.size() == 1 ? "looks like a pool" : std::format("and {} more look like pools", pools.size() - 1);
  report.notes.push_back(
      std::format("allocation #{} {}: races inside were checked, but bounds and lifetimes were not; for "
                  "those, run without it "
                  "(PyTorch: PYTORCH_NO_CUDA_MEMORY_CACHING=1; CuPy: cupy.cuda.set_allocator(None); RMM: "
                  "cuda_async_memory_resource)",
                  pools.front(), others));
}

}  // namespace

Plan probe_plan(const Model& model) {
  Plan plan = control_of(model.plain_plan());
  plan.probe = true;
  // With freed memory left in place, the probe sees what a use of it touches, and goes on.
  plan.unmap_freed = false;
  return plan;
}

Measurement measure(const Bench& bench, const Plan& plan) {
  bench.progress("measuring what each kernel touches");
  const Outcome outcome = bench.runner.run(plan);
  if (outcome.timed_out) {
    throw CannotTell("the instrumented replay did not finish in time; --timeout may be too short");
  }
  auto footprints = deserialize(std::as_bytes(std::span(outcome.footprints)), bench.model);
  if (!footprints) throw CannotTell("the instrumented replay gave no footprints");
  bench.progress("looking for suspects");
  Analysis analysis = analyze(bench.model, *footprints);
  return {std::move(*footprints), std::move(analysis)};
}

void report_limits(const Model& model, const Measurement& measurement, Report& report) {
  report_blind_spots(model, measurement.footprints, report);
  report_pools(model, report);
  const auto varying = std::ranges::count_if(measurement.analysis.readbacks, &Taint::may_vary);
  if (varying != 0) {
    report.notes.push_back(std::format(
        "{} of {} may depend on atomics or on traffic between blocks, so a change there is no evidence",
        varying, counted(model.readbacks().size(), "readback", "readbacks")));
  }
}

void report_missing_input(const Model& model, const Analysis& analysis, Report& report) {
  if (const OpId launch = analysis.first_unrecorded_read) {
    report.doubts.push_back(
        mention(model.trace(), launch) +
        " reads pinned memory that the host wrote directly, and those bytes were not recorded");
  }
}

}  // namespace culprit
