#include <algorithm>

#include "replay/prove/plan_store.h"
#include "replay/prove/provers.h"
#include "replay/prove/suspect_text.h"

namespace culprit {
namespace {

bool ended_the_run(const Measurement& measurement, const Suspect& suspect) {
  return suspect.operation == measurement.footprints.faulted;
}

bool has_same_stray(const Model& model, const Measurement& measurement, const Suspect& wanted) {
  return std::ranges::any_of(measurement.analysis.suspects, [&](const SuspectGroup& group) {
    const Suspect& found = group.instances.front();
    return found.seen && found.operation == wanted.operation && is_real_stray(model, measurement, found);
  });
}

}  // namespace

bool is_real_stray(const Model& model, const Measurement& measurement, const Suspect& suspect) {
  // A fault counts only if the program met it too. Otherwise it is the replay that lacks something.
  if (ended_the_run(measurement, suspect)) {
    return model.is_recorded_fault(measurement.footprints.fault, {&suspect.operation, 1});
  }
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
  int runs = 1;
  std::exception_ptr out_of_time;
  try {
    for (; runs < repeats; ++runs) {
      const Measurement again = measure(investigation.bench(), plan);
      for (size_t index = 0; index < groups.size(); ++index) {
        seen[index] += has_same_stray(model, again, groups[index]->instances.front()) ? 1 : 0;
      }
    }
  } catch (const OutOfTime&) {
    // What the probe has seen is evidence already.
    out_of_time = std::current_exception();
  }

  const Outcome& control = investigation.control().outcome();
  for (size_t index = 0; index < groups.size(); ++index) {
    const std::vector access{groups[index]->instances.front().operation};
    Finding finding = describe_stray(model, investigation.control().measurement(), *groups[index]);
    const std::string sightings =
        std::format("the probe saw that access in {} of {} replays", seen[index], runs);
    if (seen[index] < runs) {
      std::string why = std::format("{}, but only sometimes: {}", finding.summary, sightings);
      investigation.set_aside(std::move(finding), std::move(why), true);
      continue;
    }
    // The probe's run leaves freed memory mapped, so it may get past the fault that this same access causes.
    if (control.fault && control.running == access) finding.error = control.fault;
    investigation.explain(finding.error, access);
    finding.reproduced = true;
    const std::string without =
        control.fault ? std::format("{} in {} of {}", error_name(control.fault), repeats, repeats)
                      : std::format("a fault in 0 of {}", repeats);
    const std::string where = control.running.empty() || control.running == access
                                  ? ""
                                  : std::format(", at #{}", control.running.front());
    finding.facts.push_back({"proof", std::format("{}; without the probe: {}{}", sightings, without, where)});
    attach_plan(finding, model.trace(), plan);
    investigation.report().findings.push_back(std::move(finding));
  }
  if (out_of_time) std::rethrow_exception(out_of_time);
}

}  // namespace culprit
