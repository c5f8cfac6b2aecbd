#include "replay/prove/investigation.h"

#include <algorithm>

#include "base/timings.h"
#include "replay/model/schedule.h"
#include "replay/prove/findings.h"
#include "replay/prove/plan_store.h"

namespace culprit {

Investigation::Investigation(const Bench& bench, Ledger& ledger)
    : bench_(bench), ledger_(ledger), control_(bench, control_of(bench.model.plain_plan())) {
  ledger.readbacks = control_.tally(control_.outcome());
}

Signal Investigation::signal_between(OpId first, OpId second) {
  if (!signals_) {
    const Measurement* measured = control_.measurement_if_possible();
    signals_.emplace(model(), measured != nullptr ? &measured->footprints : nullptr);
  }
  return signals_->between(first, second);
}

bool Investigation::race_on_purpose(OpId first, OpId second) {
  const Measurement* measured = control_.measurement_if_possible();
  if (measured == nullptr) return false;
  if (!on_purpose_) on_purpose_.emplace(bench_, control_.plan(), measured->footprints);
  return on_purpose_->covers(first, second);
}

Plan Investigation::base() const {
  Plan plan = control_.plan();
  plan.waits = settled_;
  return plan;
}

bool Investigation::settle(const std::vector<Wait>& waits) {
  Plan plan = base();
  plan.waits.insert(plan.waits.end(), waits.begin(), waits.end());
  if (!schedule(model(), plan)) return false;
  settled_ = std::move(plan.waits);
  return true;
}

Outcome Investigation::run(const Plan& plan) {
  Outcome outcome = bench_.runner.run(plan);
  if (outcome.timed_out) ++timeouts_;
  return outcome;
}

const Outcome& Investigation::reference_for(const Plan& plan) {
  const Plan control = control_of(plan);
  if (control == control_.plan()) return control_.outcome();
  if (!own_control_ || own_control_->first != control) own_control_.emplace(control, run(control));
  return own_control_->second;
}

bool Investigation::shows(const Plan& plan, const Outcome& outcome, Trust trust) {
  const bool plain = control_of(plan) == control_.plan();
  // Where the control is not like the recording, only a run that is can be evidence.
  if (!control_.is_sound()) return plain && control_.matches_recording(outcome);
  const Outcome& reference = reference_for(plan);
  return (plain || reference.fault == control_.outcome().fault) && control_.differ(reference, outcome, trust);
}

bool Investigation::still_shows(const Plan& plan, const Outcome& outcome, Trust trust) {
  if (!shows(plan, outcome, trust)) return false;
  // A fault does not drift as a readback can.
  if (outcome.fault != reference_for(plan).fault) return true;
  control_.repeat();
  return shows(plan, outcome, trust);
}

std::optional<Proof> Investigation::confirm(const Plan& plan, const Outcome& first, Trust trust) {
  bench_.progress("confirming");
  const Outcome reference = reference_for(plan);
  const Plan control = control_of(plan);
  for (int again = 1; again < repeats; ++again) {
    if (!still_shows(plan, first, trust)) return std::nullopt;
    if (shows(plan, run(plan), trust) &&
        (control == control_.plan() || !control_.differ(reference, run(control), trust))) {
      continue;
    }
    if (still_shows(plan, first, trust)) note_erratic();
    return std::nullopt;
  }
  if (!still_shows(plan, first, trust)) return std::nullopt;
  const bool mends = reference.fault && !first.fault;
  const Result error = mends ? reference.fault : first.fault != reference.fault ? first.fault : Result{};
  const Readback* changed = control_.first_difference(reference, first, trust);
  return Proof{plan, {error, changed != nullptr ? changed->copy : OpId{}}, mends, mends ? reference : first};
}

std::optional<Proof> Investigation::prove(const Plan& plan, Trust trust) {
  if (!schedule(model(), plan)) return std::nullopt;
  const Outcome outcome = run(plan);
  return shows(plan, outcome, trust) ? confirm(plan, outcome, trust) : std::nullopt;
}

void Investigation::add(Entry entry, const Proof& proof, const Proved& proved) {
  entry.resolution = proved;
  entry.finding.error = proof.symptom.error;
  entry.finding.reproduced = true;
  if (proof.symptom.error) explain(proof.failing.fault, proof.failing.running);
  Plan failing = proof.plan;
  if (proof.mends) std::swap(failing.waits, failing.control.waits);
  attach_plan(entry.finding, model().trace(), failing);
  ledger_.entries.push_back(std::move(entry));
}

void Investigation::leave(const Suspect& suspect, uint64_t count, const Resolution& resolution) {
  ledger_.entries.emplace_back(entry_for(model().trace(), suspect, count)).resolution = resolution;
}

void Investigation::explain(Result fault, const std::vector<OpId>& running) {
  explains_recorded_fault_ |= model().is_recorded_fault(fault, running);
  explains_control_fault_ |=
      fault && fault == control_.outcome().fault && running == control_.outcome().running;
}

void Investigation::test_fix_later(const Proof& proof, StreamId delayed, size_t own_waits) {
  Plan plan = proof.plan;
  plan.order = Order::seeded;
  plan.seed = seed_delaying(model(), delayed);
  plan.seeded_steps.reset();
  fix_tests_.push_back({ledger_.entries.size() - 1, std::move(plan), own_waits});
}

void Investigation::finish() {
  for (auto& [entry, plan, own_waits] : std::exchange(fix_tests_, {})) {
    const Phase phase("testing fixes");
    bench_.progress("testing the fix");
    plan.waits = settled_;
    int still = 0;
    for (int again = 0; again < repeats; ++again) {
      const Outcome outcome = run(plan);
      still += outcome.timed_out || shows(plan, outcome) ? 1 : 0;
    }
    std::get<proof::Flip>(std::get<Proved>(ledger_.entries[entry].resolution)).fix_test = {
        still, own_waits != settled_.size()};
  }

  ledger_.readbacks = control_.tally(control_.outcome());
  control_.add_doubts(ledger_);
  if (!control_.is_faithful()) ledger_.doubts.push_back(control_.divergence(control_.outcome()));
  if (timeouts_ != 0) ledger_.doubts.push_back({.reason = Remark::Reason::timeouts, .count = timeouts_});
  if (erratic_ != 0) ledger_.doubts.push_back({.reason = Remark::Reason::erratic, .count = erratic_});
}

}  // namespace culprit
