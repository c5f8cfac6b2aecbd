#include "replay/prove/control.h"

#include "base/error.h"
#include "base/timings.h"

namespace culprit {
namespace {

constexpr uint8_t other_fill = 0xa5;
// Two, since another process may take the GPU between a fill and its launch.
constexpr std::array<uint8_t, 2> shared_fills{0xa5, 0x5a};

bool both_reached_and_differ(const std::optional<Hash>& one, const std::optional<Hash>& other) {
  return one && other && *one != *other;
}

bool ends_as_recorded(const Model& model, const Outcome& outcome) {
  if (outcome.timed_out) return false;
  return outcome.fault ? model.is_recorded_fault(outcome.fault, outcome.running) : !model.recorded_fault();
}

}  // namespace

Ledger begin_ledger(const Model& model, SearchKind search) {
  Ledger ledger{.search = search, .operations = model.trace().operations.size()};
  if (model.trace().starts_from_snapshot) ledger.notes.push_back({Remark::Reason::snapshot});
  if (const auto& part = model.trace().part)
    (part->was_chosen ? ledger.notes : ledger.doubts).push_back({Remark::Reason::one_gpu});
  if (const auto& cut = model.cut()) {
    const bool as_asked = cut->reason == end_of_window && model.trace().first_fatal_error() == nullptr;
    (as_asked ? ledger.notes : ledger.doubts)
        .push_back({.reason = Remark::Reason::cut, .at = cut->operation, .detail = cut->reason});
  }
  if (!model.has_work()) ledger.doubts.push_back({Remark::Reason::no_work});
  return ledger;
}

bool is_exactly_as_recorded(const Model& model, const Outcome& outcome) {
  if (!ends_as_recorded(model, outcome)) return false;
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    if (both_reached_and_differ(outcome.readbacks[index], model.readbacks()[index].recorded)) return false;
  }
  return true;
}

// Checkpoints are a last resort, since they also wipe out whatever a plan has changed up to there. So the
// plan must have met a fault that the program did not, and must pass with them.
bool Control::checkpoints_mend(Plan plan, Result fault, std::span<const OpId> running) {
  if (!fault || model_.is_recorded_fault(fault, running) || model_.checkpoints().empty() ||
      plan.memory.restore_checkpoints || std::exchange(has_tried_checkpoints_, true))
    return false;
  plan.memory.restore_checkpoints = true;
  const Outcome again = bench_.runner.run(plan);
  return !again.timed_out && (!again.fault || model_.is_recorded_fault(again.fault, again.running));
}

Control::Control(const Bench& bench, Plan plan) : bench_(bench), model_(bench.model), plan_(std::move(plan)) {
  if (run_all()) return;
  plan_.memory.restore_checkpoints = true;
  run_all();
}

// False as soon as it is seen to need the checkpoints.
bool Control::run_all() {
  const Phase phase("controls");
  varies_.assign(model_.readbacks().size(), false);
  measurement_.reset();
  shared_fill_fault_.reset();
  unsteady_fault_ = {};
  for (int run = 1; run <= repeats; ++run) {
    bench_.progress(std::format("control {} of {}", run, repeats));
    Plan plan = plan_;
    // A readback that holds stale shared memory is the same in every run of one order, and another in the
    // next order. It would pass for proof of a race, unless the controls show that it varies.
    if (const auto left = static_cast<size_t>(repeats - run); left < shared_fills.size())
      plan.memory.shared_fill = shared_fills.at(left);
    const Outcome outcome = bench_.runner.run(plan);
    if (checkpoints_mend(plan, outcome.fault, outcome.running)) return false;
    if (run == 1) outcome_ = outcome;
    if (plan.memory.shared_fill && outcome.fault && !outcome_.fault && !unsteady_fault_) {
      shared_fill_fault_ = {Remark::Reason::shared_fill_faulted,
                            outcome.running.empty() ? OpId{} : outcome.running.front(), outcome.fault};
    } else {
      compare_with(outcome);
    }
  }
  if (model_.checkpoints().empty() || is_exactly_as_recorded(model_, outcome_)) return true;
  // Under the probe, atomics come out in yet other orders.
  const Measurement* measured = measurement_if_possible();
  return measured == nullptr ||
         !checkpoints_mend(probe_plan(plan_), measured->footprints.fault, {&measured->footprints.faulted, 1});
}

void Control::repeat() { compare_with(bench_.runner.run(plan_)); }

void Control::compare_with(const Outcome& repetition) {
  if (repetition.timed_out) {
    throw CannotTell(
        "the control did not finish in time; its kernels may wait for each other, or --timeout may be too "
        "short");
  }
  if (repetition.fault != outcome_.fault)
    unsteady_fault_ = repetition.fault ? repetition.fault : outcome_.fault;
  for (size_t index = 0; index < varies_.size(); ++index) {
    if (both_reached_and_differ(repetition.readbacks[index], outcome_.readbacks[index]))
      varies_[index] = true;
  }
}

const Measurement& Control::measurement() {
  if (!measurement_) measurement_ = measure_with(probe_plan(plan_));
  return *measurement_;
}

void Control::add_doubts(Ledger& ledger) const {
  if (plan_.memory.restore_checkpoints)
    ledger.notes.push_back({.reason = Remark::Reason::checkpoints_restored});
  if (shared_fill_fault_) ledger.doubts.push_back(*shared_fill_fault_);
  if (measurement_) doubt_missing_input(measurement_->analysis, ledger);
}

const Measurement* Control::measurement_if_possible() {
  try {
    if (!measuring_failed_) return &measurement();
  } catch (const CannotTell&) {
    measuring_failed_ = true;
  }
  return nullptr;
}

Taint Control::taint_of(size_t readback) {
  const Measurement* measured = measurement_if_possible();
  return measured != nullptr ? measured->analysis.readbacks[readback] : Taint{};
}

const Readback* Control::first_difference(const Outcome& one, const Outcome& other, Trust trust) {
  for (size_t index = 0; index < std::min(one.readbacks.size(), other.readbacks.size()); ++index) {
    if (varies_[index] || !both_reached_and_differ(one.readbacks[index], other.readbacks[index])) continue;
    if (trust == Trust::agreed || !taint_of(index).may_vary) return &model_.readbacks()[index];
  }
  return nullptr;
}

bool Control::differ(const Outcome& one, const Outcome& other, Trust trust) {
  return !one.timed_out && !other.timed_out &&
         (one.fault != other.fault || first_difference(one, other, trust) != nullptr);
}

bool Control::may_differ_from_recording(size_t readback) {
  if (varies_[readback]) return true;
  const Taint taint = taint_of(readback);
  if (taint.may_vary) return true;
  // Bytes that nothing wrote held something else in the recording. Where the control has what was recorded,
  // they did not.
  if (outcome_.readbacks[readback] == model_.readbacks()[readback].recorded) return false;
  if (taint.unwritten) return true;
  // So did padding from stale registers, which the probe's run leaves otherwise than the controls do.
  const Measurement* measured = measurement_if_possible();
  if (measured != nullptr &&
      both_reached_and_differ(measured->footprints.readbacks[readback], outcome_.readbacks[readback]))
    return true;
  if (!refilled_) {
    Plan refilled = plan_;
    refilled.memory.fill = other_fill;
    refilled_ = bench_.runner.run(refilled);
  }
  return !refilled_->timed_out &&
         both_reached_and_differ(refilled_->readbacks[readback], outcome_.readbacks[readback]);
}

const Readback* Control::first_unlike_recording(const Outcome& outcome) {
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    const Readback& readback = model_.readbacks()[index];
    if (both_reached_and_differ(outcome.readbacks[index], readback.recorded) &&
        !may_differ_from_recording(index)) {
      return &readback;
    }
  }
  return nullptr;
}

bool Control::matches_recording(const Outcome& outcome) {
  return !unsteady_fault_ && ends_as_recorded(model_, outcome) && first_unlike_recording(outcome) == nullptr;
}

bool Control::is_sound() {
  return !unsteady_fault_ && (!outcome_.fault || ends_as_recorded(model_, outcome_)) &&
         first_unlike_recording(outcome_) == nullptr;
}

Remark Control::divergence(const Outcome& outcome) {
  using enum Remark::Reason;
  if (unsteady_fault_) return {.reason = unsteady_control, .error = unsteady_fault_};
  if (const Readback* readback = first_unlike_recording(outcome)) return {unfaithful, readback->copy};
  if (!outcome.fault) return {.reason = fault_did_not_return, .error = model_.recorded_fault()};
  return {unfaithful, outcome.running.empty() ? OpId{} : outcome.running.front(), outcome.fault};
}

ReadbackTally Control::tally(const Outcome& outcome) {
  ReadbackTally tally;
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    if (!outcome.readbacks[index]) continue;
    if (!varies_[index] && outcome.readbacks[index] == model_.readbacks()[index].recorded) {
      ++tally.same;
    } else {
      ++(may_differ_from_recording(index) ? tally.unstable : tally.differ);
    }
  }
  return tally;
}

}  // namespace culprit
