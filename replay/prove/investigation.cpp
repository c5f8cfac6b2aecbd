#include "replay/prove/investigation.h"

#include <algorithm>

#include "base/units.h"
#include "replay/model/schedule.h"
#include "replay/prove/plan_store.h"
#include "replay/prove/symptom.h"

namespace culprit {

Fact Proof::fact(std::string_view change, std::string_view control) const {
  return {"proof", std::format("{}: {} in {} of {} replays; {}: 0 of {}", change, symptom, repeats, repeats,
                               control, repeats)};
}

Investigation::Investigation(const Bench& bench, Report& report)
    : bench_(bench), report_(report), control_(bench, control_of(bench.model.plain_plan())) {
  report.readbacks = control_.tally(control_.outcome());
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

std::optional<Proof> Investigation::confirm(const Plan& plan, const Outcome& first, Trust trust) {
  bench_.progress("confirming");
  const Outcome reference = reference_for(plan);
  const Plan control = control_of(plan);
  for (int again = 1; again < repeats; ++again) {
    if (shows(plan, run(plan), trust) &&
        (control == control_.plan() || !control_.differ(reference, run(control), trust))) {
      continue;
    }
    note_erratic();
    return std::nullopt;
  }
  const bool mends = reference.fault && !first.fault;
  const Result error = mends ? reference.fault : first.fault != reference.fault ? first.fault : Result{};
  return Proof{plan, error, symptom_words(error, control_.first_difference(reference, first, trust)), mends,
               mends ? reference : first};
}

std::optional<Proof> Investigation::prove(const Plan& plan, Trust trust) {
  if (!schedule(model(), plan)) return std::nullopt;
  const Outcome outcome = run(plan);
  return shows(plan, outcome, trust) ? confirm(plan, outcome, trust) : std::nullopt;
}

Finding& Investigation::add(Finding finding, const Proof& proof) {
  finding.error = proof.error;
  finding.reproduced = true;
  if (proof.error) explain(proof.failing.fault, proof.failing.running);
  Plan failing = proof.plan;
  if (proof.mends) std::swap(failing.waits, failing.control_waits);
  attach_plan(finding, model().trace(), failing);
  return report_.findings.emplace_back(std::move(finding));
}

void Investigation::explain(Result fault, const std::vector<OpId>& running) {
  explains_recorded_fault_ |= model().is_recorded_fault(fault, running);
  explains_control_fault_ |=
      fault && fault == control_.outcome().fault && running == control_.outcome().running;
}

void Investigation::set_aside(Finding suspect, std::string why, bool is_doubt) {
  (is_doubt ? report_.doubts : report_.notes).push_back(why);
  report_.set_aside.push_back({std::move(suspect), std::move(why)});
}

void Investigation::test_fix_later(const Proof& proof, StreamId delayed, size_t own_waits) {
  Plan plan = proof.plan;
  plan.order = Order::seeded;
  plan.seed = seed_delaying(model(), delayed);
  plan.seeded_steps.reset();
  fix_tests_.push_back({report_.findings.size() - 1, std::move(plan), own_waits});
}

void Investigation::finish() {
  for (auto& [finding, plan, own_waits] : std::exchange(fix_tests_, {})) {
    bench_.progress("testing the fix");
    plan.waits = settled_;
    int still = 0;
    for (int again = 0; again < repeats; ++again) {
      const Outcome outcome = run(plan);
      still += outcome.timed_out || shows(plan, outcome) ? 1 : 0;
    }
    report_.findings[finding].fix +=
        std::format(" (with that wait{}: {} of {}{})",
                    own_waits == settled_.size() ? "" : ", and those of the other pairs", still, repeats,
                    still == 0 ? "" : ", so more is missing");
  }
  control_.report_missing_input(report_);
  std::vector<std::string>& doubts = report_.findings.empty() ? report_.doubts : report_.lesser_doubts;
  if (!control_.is_faithful())
    doubts.push_back(control_.divergence(control_.outcome()) + ", and nothing tried matched the recording");
  if (timeouts_ != 0) doubts.push_back(counted(timeouts_, "replay", "replays") + " did not finish in time");
  if (erratic_ != 0)
    doubts.push_back(counted(erratic_, "plan", "plans") + " changed the outcome once, but not every time");
}

}  // namespace culprit
