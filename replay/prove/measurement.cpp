#include "replay/prove/measurement.h"

#include <algorithm>

#include "base/error.h"
#include "base/timings.h"
#include "replay/analysis/pools.h"
#include "replay/model/footprint_file.h"
#include "replay/model/provenance.h"

namespace culprit {
namespace {

// The worker asks about the first footprints that were measured, so only the answers are taken from it.
void add_jumps(const Bench& bench, Plan plan, Footprints& footprints) {
  const Inquiries inquiries(bench.model, footprints);
  if (!inquiries.last()) return;
  plan.task = task::Provenance{};
  bench.progress("following pointers");
  const Phase phase("following pointers");
  auto traced =
      deserialize(std::as_bytes(std::span<const char>(bench.runner.run(plan).footprints)), bench.model);
  for (const Operation& operation : bench.model.operations()) {
    Footprint& footprint = footprints.launches[operation.id.value];
    if (traced) footprint.jumps = std::move(traced->launches[operation.id.value].jumps);
    // A pass that takes too long costs only these answers.
    footprint.partly_blind |=
        traced ? traced->of(operation.id).partly_blind : inquiries.about(operation).has_value();
  }
}

}  // namespace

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
  add_jumps(bench, plan, footprints);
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
  std::vector<OpId> sent_unwritten;
  for (size_t index = 0; const Readback& readback : model.readbacks()) {
    if (measurement.analysis.readbacks[index++].unwritten && is_opaque(model.trace()[readback.copy]))
      sent_unwritten.push_back(readback.copy);
  }
  add(BlindSpot::Kind::sent_unwritten, sent_unwritten);
  add(BlindSpot::Kind::pool, find_pools(model, footprints));
  add(BlindSpot::Kind::private_pool, private_pools_used_outside_graphs(model));
  for (const Operation& operation : model.operations()) {
    const auto* block = operation.as<Block>();
    if (block != nullptr && block->event == Block::Event::unknown_layout)
      coverage.blind_spots.push_back(
          {.kind = BlindSpot::Kind::unknown_pool, .first = operation.id, .name = name_of(block->pool)});
  }
  if (const std::vector<OpId>& lucky = measurement.analysis.ordered_by_luck; !lucky.empty())
    ledger.notes.push_back(
        {.reason = Remark::Reason::ordered_by_luck, .at = lucky.front(), .count = lucky.size()});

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
