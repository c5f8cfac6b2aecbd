#include "replay/prove/measurement.h"

#include <algorithm>

#include "base/error.h"
#include "base/timings.h"
#include "replay/analysis/pools.h"
#include "replay/model/footprint_file.h"

namespace culprit {
// With freed memory left in place, the probe sees what a use of it touches, and goes on.
Plan probe_plan(const Plan& like) {
  return {.trace = like.trace,
          .order = Order::sync,
          .memory = {.restore_checkpoints = like.memory.restore_checkpoints},
          .task = task::Measure{}};
}

Footprints footprints_under(const Bench& bench, const Plan& plan) {
  bench.progress("measuring what each kernel touches");
  const Phase phase("measuring");
  const Outcome outcome = bench.runner.run(plan);
  if (outcome.timed_out) {
    throw CannotTell("the instrumented replay did not finish in time; --timeout may be too short");
  }
  auto footprints = deserialize(std::as_bytes(std::span(outcome.footprints)), bench.model);
  if (!footprints) throw CannotTell("the instrumented replay gave no footprints");
  return std::move(*footprints);
}

Measurement measure(const Bench& bench, const Plan& plan, const std::vector<bool>& unstable) {
  Footprints footprints = footprints_under(bench, plan);
  bench.progress("looking for suspects");
  const Phase analysing("analysis");
  Analysis analysis = analyze(bench.model, footprints, unstable);
  return {std::move(footprints), std::move(analysis)};
}

void note_limits(const Model& model, const Measurement& measurement, Ledger& ledger) {
  Coverage& coverage = *ledger.coverage;
  const auto add = [&](BlindSpot::Kind kind, const std::vector<OpId>& operations) {
    if (!operations.empty()) coverage.blind_spots.push_back({kind, operations.size(), operations.front()});
  };
  const Footprints& footprints = measurement.footprints;
  coverage.without_sanitizer = footprints.without_sanitizer;
  std::vector<OpId> blind;
  for (const Operation& operation : model.operations()) {
    if (footprints.of(operation.id).partly_blind) blind.push_back(operation.id);
  }
  if (footprints.without_sanitizer.empty()) add(BlindSpot::Kind::hidden_accesses, blind);
  add(BlindSpot::Kind::pool, find_pools(model));

  if (const auto varying = std::ranges::count_if(measurement.analysis.readbacks, &Taint::may_vary)) {
    ledger.notes.push_back(
        {.reason = Remark::Reason::varying_readbacks, .count = static_cast<uint64_t>(varying)});
  }
}

void doubt_missing_input(const Analysis& analysis, Ledger& ledger) {
  if (const OpId launch = analysis.first_unrecorded_read)
    ledger.doubts.push_back({Remark::Reason::unrecorded_input, launch});
}

}  // namespace culprit
