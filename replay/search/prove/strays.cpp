#include <algorithm>

#include "replay/search/plan_store.h"
#include "replay/search/prove/provers.h"
#include "replay/search/suspect_text.h"

namespace culprit {
namespace {

bool ended_the_run(const Measurement& measurement, const Suspect& suspect) {
  return suspect.operation == measurement.footprints.faulted;
}

bool has_same_stray(const Analysis& analysis, const Suspect& wanted) {
  return std::ranges::any_of(analysis.suspects, [&](const SuspectGroup& group) {
    const Suspect& found = group.instances.front();
    return found.seen && found.operation == wanted.operation;
  });
}

}  // namespace

bool is_real_stray(const Model& model, const Measurement& measurement, const Suspect& suspect) {
  // A fault counts only if the program met it too. Otherwise it is the replay that lacks something.
  if (ended_the_run(measurement, suspect)) return static_cast<bool>(model.recorded_fault());
  const OpId unreliable_from = measurement.analysis.unreliable_from;
  return !unreliable_from || suspect.operation < unreliable_from;
}

Finding describe_stray(const Model& model, const Measurement& measurement, const SuspectGroup& group) {
  Finding finding = describe_suspect(model, group.instances.front(), group.count);
  if (ended_the_run(measurement, group.instances.front())) finding.error = measurement.footprints.fault;
  return finding;
}

void prove_strays(Investigation& investigation, std::span<const SuspectGroup* const> groups) {
  if (groups.empty()) return;
  const Model& model = investigation.model();
  const Plan plan = probe_plan(model);
  std::vector<int> seen(groups.size(), 1);
  for (int again = 1; again < repeats; ++again) {
    const Analysis analysis = measure(investigation.bench(), plan).analysis;
    for (size_t index = 0; index < groups.size(); ++index)
      seen[index] += has_same_stray(analysis, groups[index]->instances.front()) ? 1 : 0;
  }

  const Outcome& control = investigation.control().outcome();
  for (size_t index = 0; index < groups.size(); ++index) {
    Finding finding = describe_stray(model, investigation.control().measurement(), *groups[index]);
    // The probe's run leaves freed memory mapped, so it may get past the fault that this same access causes.
    const bool faults =
        control.fault && control.running == std::vector{groups[index]->instances.front().operation};
    if (faults) finding.error = control.fault;
    finding.reproduced = seen[index] == repeats;
    finding.facts.push_back(
        {"proof",
         std::format("the probe saw that access in {} of {} replays; without the probe: {} in {} of {}",
                     seen[index], repeats, faults ? error_name(control.fault) : "a fault",
                     faults ? repeats : 0, repeats)});
    attach_plan(finding, model.trace(), plan);
    investigation.report().findings.push_back(std::move(finding));
  }
}

}  // namespace culprit
