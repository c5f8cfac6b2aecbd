#include "replay/search/replay.h"

#include <algorithm>

#include "capture_format/error.h"
#include "capture_format/units.h"
#include "diagnose/explain.h"
#include "replay/model/injections.h"
#include "replay/model/schedule.h"
#include "replay/search/symptom.h"

namespace culprit {
namespace {

void reject_if_illegal(const Model& model, const Plan& plan) {
  model.validate(plan);
  for (const auto& [key, waits] :
       {std::pair("waits", plan.waits), std::pair("control_waits", plan.control_waits)}) {
    if (!waits.empty() && !schedule(model, {.waits = waits})) {
      throw BadInput(
          std::format("in the plan: {}: they ask for an order that the program's own waits rule out", key));
    }
  }
}

Finding reproduced_fault(const Model& model, const Outcome& outcome) {
  Finding finding = symptom_of(model, outcome, nullptr);
  finding.facts.push_back({"proof", "the recording ended with the same error"});
  if (outcome.running.size() != 1) finding.command = command_for("replay", model.trace(), {"--sync"});
  return finding;
}

void judge_against_control(const Bench& bench, const Plan& plan, const Outcome& outcome, Report& report) {
  const Model& model = bench.model;
  const Control control(bench, plan.control_waits);
  report.readbacks = control.tally(outcome);
  if (control.matches_recording(outcome)) {
    if (outcome.fault) report.findings.push_back(reproduced_fault(model, outcome));
    return;
  }
  const Readback* changed = control.first_difference(outcome);
  const bool control_is_sound = !control.outcome().fault && control.tally(control.outcome()).differ == 0;
  // An injected fault owes nothing to the program, so it needs no sound control.
  const bool injected = outcome.fault && !plan.inject.empty() && control.differs(outcome);
  if (!injected && !(control_is_sound && control.differs(outcome))) {
    const std::string next =
        outcome.fault || report.readbacks.differ != 0 ? "" : "; try " + command_for("fuzz", model.trace());
    report.doubts.push_back(control.divergence(outcome) + next);
    return;
  }
  // Results that vary by themselves can slip through five controls, but not as the same change every time.
  const int runs = outcome.fault ? 1 : repeats;
  const int failed =
      outcome.fault
          ? 1
          : count_runs(bench, plan, [&](const Outcome& again) { return control.differs(again); }, 1);
  const std::string proof =
      std::format("{} in {} of {}; in the control: 0 of {}", symptom_words(outcome, changed), failed,
                  counted(static_cast<uint64_t>(runs), "replay", "replays"), repeats);
  if (failed < runs) {
    report.doubts.push_back("the result varies from run to run: " + proof);
    return;
  }
  report.findings.push_back(symptom_of(model, outcome, changed));
  report.findings.back().facts.push_back({"proof", proof});
}

}  // namespace

Report replay(const Bench& bench, const Plan& plan) {
  const Model& model = bench.model;
  reject_if_illegal(model, plan);
  Report report = begin_report(model);
  if (!model.has_work()) return report;
  const Injections injections = choose_injections(model, plan);
  for (const std::string& rule : injections.unused_rules)
    report.notes.push_back(std::format("the rule \"{}\" matched nothing", rule));

  bench.progress("replaying");
  const Outcome outcome = bench.runner.run(plan);
  report.replay_seconds = outcome.seconds;
  report.checked = "the replay matches the recording";
  if (outcome.timed_out) {
    report.doubts.emplace_back(
        "the replay did not finish in time; its kernels may wait for each other, or --timeout may be too "
        "short");
  } else if (is_exactly_as_recorded(model, outcome)) {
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
