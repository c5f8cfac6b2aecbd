#include "replay/prove/replay.h"

#include <algorithm>

#include "base/units.h"
#include "diagnose/explain.h"
#include "replay/model/injections.h"
#include "replay/model/validate.h"
#include "replay/prove/order_search.h"
#include "replay/prove/pairs.h"
#include "replay/prove/provers.h"
#include "replay/prove/symptom.h"

namespace culprit {
namespace {

Finding reproduced_fault(const Model& model, const Outcome& outcome) {
  Finding finding = symptom_of(model, outcome, nullptr);
  finding.facts.push_back({"proof", "the recording ended with the same error"});
  if (outcome.running.size() != 1) finding.command = command_for("replay", model.trace(), {"--sync"});
  return finding;
}

// Such a plan is there to differ from its control, even where it is the plan that matches the recording.
bool is_experiment(const Plan& plan) {
  return !plan.waits.empty() || !plan.control_waits.empty() || !plan.overwrites.empty() ||
         !plan.late_sources.empty() || !plan.jitter.launches.empty() || plan.seeded_steps;
}

// The control, with nothing of the plan but the waits that it needs in order to pass.
Plan plain_control(const Plan& plan) {
  return control_of(
      {.trace = plan.trace, .unmap_freed = plan.unmap_freed, .control_waits = plan.control_waits});
}

// A bare order, not a pair that a search has already judged.
bool only_reorders(const Plan& plan) {
  return plan.order != Order::sync && !is_experiment(plan) && plan.inject.empty() && plan.fill == 0;
}

// Whether an order is evidence depends on the pair that it flips: the host may poll between the two, or they
// may share only atomics.
void blame_the_order(const Bench& bench, const Plan& plan, std::string_view symptom, Report& report) {
  if (plan.order == Order::recorded) {
    report.doubts.push_back(std::format("this timing gives {}, which the live program may rule out; try {}",
                                        symptom, command_for("check", bench.model.trace())));
    return;
  }
  Investigation investigation(bench, report);
  search_order(investigation, plan.seed, [](OpId) { return true; });
  investigation.finish();
  report.checked = "nothing that this order changes is evidence of a race";
}

void judge_against_control(const Bench& bench, const Plan& plan, const Outcome& outcome, Report& report) {
  const Model& model = bench.model;
  Control control(bench, plain_control(plan));
  // With a byte ignored, hashes cannot be compared with the recording's.
  const bool comparable = plan.ignored_byte == 0;
  report.readbacks = control.tally(comparable ? outcome : control.outcome());
  const Outcome reference =
      control_of(plan) == control.plan() ? control.outcome() : bench.runner.run(control_of(plan));
  const Trust trust = plan.jitter.offsets.empty() ? Trust::stable : Trust::steady;
  const bool as_recorded = comparable && control.matches_recording(outcome);
  control.report_missing_input(report);

  if (as_recorded && outcome.fault) {
    report.findings.push_back(reproduced_fault(model, outcome));
    return;
  }
  const Readback* changed = control.first_difference(reference, outcome, trust);
  const bool goes_wrong = control.differ(reference, outcome, trust) &&
                          (outcome.fault ? outcome.fault != reference.fault : changed != nullptr);
  // An injected fault owes nothing to the program, so it needs no sound control.
  const bool is_evidence =
      control.is_sound() || (as_recorded && is_experiment(plan)) || (outcome.fault && !plan.inject.empty());
  if (!goes_wrong || !is_evidence) {
    if (comparable ? as_recorded : control.is_faithful()) return;
    const Outcome& unfaithful = comparable ? outcome : control.outcome();
    const std::string next = unfaithful.fault || report.readbacks.differ != 0
                                 ? ""
                                 : "; try " + command_for("check", model.trace());
    report.doubts.push_back(control.divergence(unfaithful) + next);
    return;
  }
  if (only_reorders(plan) &&
      (host_may_poll(model) || control.first_difference(reference, outcome, Trust::steady) != nullptr)) {
    blame_the_order(bench, plan, symptom_words(outcome.fault, changed), report);
    return;
  }
  // Results that vary by themselves can slip through five controls, but not as a change every time.
  const int runs = outcome.fault ? 1 : repeats;
  int failed = 1;
  for (int again = 1; again < runs; ++again) {
    failed += control.differ(reference, bench.runner.run(plan), trust) ? 1 : 0;
  }
  const int controls = control_of(plan) == control.plan() ? repeats : 1;
  const std::string proof =
      std::format("{} in {} of {}; in the control: 0 of {}", symptom_words(outcome.fault, changed), failed,
                  counted(static_cast<uint64_t>(runs), "replay", "replays"), controls);
  if (failed < runs) {
    report.doubts.push_back("the result varies from run to run: " + proof);
    return;
  }
  report.findings.push_back(symptom_of(model, outcome, changed));
  report.findings.back().facts.push_back({"proof", proof});
}

void report_strays(const Bench& bench, const Plan& plan, Report& report) {
  const Measurement measured = measure(bench, plan);
  for (const SuspectGroup& group : measured.analysis.suspects) {
    if (!group.instances.front().seen || !is_real_stray(bench.model, measured, group.instances.front())) {
      continue;
    }
    report.findings.emplace_back(describe_stray(bench.model, measured, group)).reproduced = true;
  }
  sort_by_severity(report.findings);
  report.checked = "the probe saw no access outside live memory";
  if (!measured.footprints.without_sanitizer.empty()) {
    report.doubts.push_back("the plan needs the Sanitizer API: " + measured.footprints.without_sanitizer);
  } else if (report.findings.empty() && (measured.footprints.fault || measured.analysis.unreliable_from)) {
    report.doubts.emplace_back("the instrumented replay did not follow the recording to its end");
  }
}

}  // namespace

Report replay(const Bench& bench, const Plan& plan) {
  const Model& model = bench.model;
  validate(model, plan);
  Report report = begin_report(model);
  if (!model.has_work()) return report;
  if (plan.probe) {
    report_strays(bench, plan, report);
    return report;
  }
  const Injections injections = choose_injections(model, plan);
  std::ranges::copy(injections.unused_rules, std::back_inserter(report.notes));

  bench.progress("replaying");
  const Outcome outcome = bench.runner.run(plan);
  report.replay_seconds = outcome.seconds;
  report.checked = "the replay matches the recording";
  if (outcome.timed_out) {
    report.doubts.emplace_back(
        "the replay did not finish in time; its kernels may wait for each other, or --timeout may be too "
        "short");
  } else if (is_exactly_as_recorded(model, outcome) && (outcome.fault || !is_experiment(plan))) {
    report.readbacks.same =
        static_cast<uint64_t>(std::ranges::count_if(outcome.readbacks, &std::optional<Hash>::has_value));
    if (outcome.fault) report.findings.push_back(reproduced_fault(model, outcome));
  } else {
    judge_against_control(bench, plan, outcome, report);
  }
  if (!report.findings.empty() && !injections.faults.empty()) {
    report.findings.front().facts.push_back(
        {"injected", std::format("faults at {}, the first at #{}",
                                 counted(injections.faults.size(), "operation", "operations"),
                                 injections.faults.begin()->first)});
  }
  return report;
}

}  // namespace culprit
