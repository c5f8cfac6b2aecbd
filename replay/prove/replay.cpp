#include "replay/prove/replay.h"

#include <algorithm>

#include "diagnose/explain.h"
#include "replay/model/injections.h"
#include "replay/model/validate.h"
#include "replay/prove/findings.h"
#include "replay/prove/order_search.h"
#include "replay/prove/provers.h"

namespace culprit {
namespace {

void add_reproduced_fault(const Model& model, const Outcome& outcome, Ledger& ledger) {
  Finding& finding = ledger.add(symptom_of(outcome, nullptr), proof::AsRecorded{}).finding;
  if (outcome.running.size() != 1) finding.command = command_for("replay", model.trace(), {"--sync"});
}

// Such a plan is there to differ from its control, even where it is the plan that matches the recording.
bool makes_a_change(const Plan& plan) {
  return !plan.waits.empty() || !plan.control.waits.empty() || !plan.changes.overwrites.empty() ||
         !plan.changes.late_sources.empty() || !plan.changes.jitter.launches.empty() || plan.seeded_steps;
}

// The control, with nothing of the plan but the waits that it needs in order to pass.
Plan plain_control(const Plan& plan) {
  return control_of({.trace = plan.trace,
                     .memory = {.unmap_freed = plan.memory.unmap_freed,
                                .restore_checkpoints = plan.memory.restore_checkpoints},
                     .control = {.waits = plan.control.waits}});
}

// A bare order, not a pair that a search has already judged.
bool only_reorders(const Plan& plan) {
  return plan.order != Order::sync && !makes_a_change(plan) && plan.changes.inject.empty() &&
         plan.memory.fill == 0;
}

// Whether an order is evidence depends on the pair that it flips: the host may poll between the two, or they
// may share only atomics.
void blame_the_order(const Bench& bench, const Plan& plan, const Symptom& symptom, Ledger& ledger) {
  if (plan.order == Order::recorded) {
    ledger.doubts.push_back({Remark::Reason::recorded_timing, symptom.readback, symptom.error});
    return;
  }
  Investigation investigation(bench, ledger);
  search_order(investigation, plan.seed, [](OpId) { return true; });
  investigation.finish();
  ledger.search = SearchKind::one_order;
}

void judge_against_control(const Bench& bench, Plan plan, Outcome outcome, Ledger& ledger) {
  const Model& model = bench.model;
  Control control(bench, plain_control(plan));
  if (control.plan().memory.restore_checkpoints && !std::exchange(plan.memory.restore_checkpoints, true))
    outcome = bench.runner.run(plan);
  // With a byte ignored, hashes cannot be compared with the recording's.
  const bool comparable = plan.memory.ignored_byte == 0;
  ledger.readbacks = control.tally(comparable ? outcome : control.outcome());
  const Outcome reference =
      control_of(plan) == control.plan() ? control.outcome() : bench.runner.run(control_of(plan));
  const Trust trust = plan.changes.jitter.offsets.empty() ? Trust::deterministic : Trust::agreed;
  const bool as_recorded = comparable && control.matches_recording(outcome);
  control.add_doubts(ledger);

  if (as_recorded && outcome.fault) {
    add_reproduced_fault(model, outcome, ledger);
    return;
  }
  const Readback* changed = control.first_difference(reference, outcome, trust);
  const bool goes_wrong = control.differ(reference, outcome, trust) &&
                          (outcome.fault ? outcome.fault != reference.fault : changed != nullptr);
  // An injected fault owes nothing to the program, so it needs no sound control.
  const bool is_evidence = control.is_sound() || (as_recorded && makes_a_change(plan)) ||
                           (outcome.fault && !plan.changes.inject.empty());
  if (!goes_wrong || !is_evidence) {
    if (comparable ? as_recorded : control.is_faithful()) return;
    ledger.doubts.push_back(control.divergence(comparable ? outcome : control.outcome()));
    return;
  }
  const Symptom symptom{outcome.fault, changed != nullptr ? changed->copy : OpId{}};
  if (only_reorders(plan) && (!Signals(model, nullptr).empty() ||
                              control.first_difference(reference, outcome, Trust::agreed) != nullptr)) {
    blame_the_order(bench, plan, symptom, ledger);
    return;
  }
  // Results that vary by themselves can slip through five controls, but not as a change every time.
  const int runs = outcome.fault ? 1 : repeats;
  int failed = 1;
  for (int again = 1; again < runs; ++again) {
    failed += control.differ(reference, bench.runner.run(plan), trust) ? 1 : 0;
  }
  if (failed < runs) {
    ledger.doubts.push_back(
        {Remark::Reason::result_varies, symptom.readback, symptom.error, static_cast<uint64_t>(failed)});
    return;
  }
  ledger.add(symptom_of(outcome, changed),
             proof::Repeated{symptom, runs, control_of(plan) == control.plan() ? repeats : 1});
}

void look_for_strays(const Bench& bench, const Plan& plan, Ledger& ledger) {
  const Measurement measured = measure(bench, plan);
  for (const SuspectGroup& group : measured.analysis.suspects) {
    if (const Suspect* stray = real_stray_of(bench.model, measured, group)) {
      ledger.entries.emplace_back(stray_entry(bench.model, measured, *stray, group.instances.size()))
          .finding.reproduced = true;
    }
  }
  ledger.search = SearchKind::one_probe;
  if (!measured.footprints.without_sanitizer.empty()) {
    ledger.doubts.push_back(
        {.reason = Remark::Reason::probe_needs_sanitizer, .detail = measured.footprints.without_sanitizer});
  } else if (!ledger.has_findings() && (measured.footprints.fault || measured.analysis.unreliable_from)) {
    ledger.doubts.push_back({Remark::Reason::probe_left_the_path});
  }
}

// The experiments need the footprints, which the runner keeps from measuring.
void repeat_experiments(const Bench& bench, const Plan& plan, Ledger& ledger) {
  footprints_under(bench, probe_plan(plan));
  bench.progress("running the experiment");
  const Outcome outcome = bench.runner.run(plan);
  ledger.search = SearchKind::experiments;
  if (outcome.timed_out) ledger.doubts.push_back({Remark::Reason::replay_timed_out});
  for (size_t index = 0; const Effect& effect : outcome.effects) {
    const Experiment& experiment = plan.as<task::Experiments>()->at(index++);
    Entry& entry = ledger.entries.emplace_back(
        Entry{{.kind = FindingKind::wrong_result, .operations = {{Role::guilty, experiment.at}}}});
    const bool is_kernel_race = experiment.is_timing() && effect.reach == Reach::never_read;
    if (is_harmless(effect.reach)) {
      entry.resolution = Refuted{Refuted::By::experiment, effect};
    } else if (!is_harmful(effect.reach) && !is_kernel_race) {
      entry.resolution = Undecided{Undecided::Why::experiment, effect};
    } else {
      entry.resolution = proof::Local{effect, 1};
      entry.finding.error = effect.error;
      entry.finding.reproduced = true;
    }
  }
}

}  // namespace

Ledger replay(const Bench& bench, const Plan& plan) {
  const Model& model = bench.model;
  validate(model, plan);
  Ledger ledger = begin_ledger(model, SearchKind::one_plan);
  if (!model.has_work()) return ledger;
  if (plan.is<task::Measure>() || plan.is<task::Experiments>()) {
    (plan.is<task::Measure>() ? look_for_strays : repeat_experiments)(bench, plan, ledger);
    return ledger;
  }
  const Injections injections = choose_injections(model, plan);
  std::ranges::transform(injections.unused_rules, std::back_inserter(ledger.notes), in_words);

  bench.progress("replaying");
  const Outcome outcome = bench.runner.run(plan);
  ledger.replay_seconds = outcome.seconds;
  if (outcome.timed_out) {
    ledger.doubts.push_back({Remark::Reason::replay_timed_out});
  } else if (is_exactly_as_recorded(model, outcome) && (outcome.fault || !makes_a_change(plan))) {
    ledger.readbacks.same =
        static_cast<uint64_t>(std::ranges::count_if(outcome.readbacks, &std::optional<Hash>::has_value));
    if (outcome.fault) add_reproduced_fault(model, outcome, ledger);
  } else {
    judge_against_control(bench, plan, outcome, ledger);
  }
  if (ledger.has_findings() && !injections.faults.empty()) {
    ledger.notes.push_back({.reason = Remark::Reason::injected,
                            .at = injections.faults.begin()->first,
                            .count = injections.faults.size()});
  }
  return ledger;
}

}  // namespace culprit
