#include "base/search.h"
#include "replay/prove/findings.h"
#include "replay/prove/plan_store.h"
#include "replay/prove/provers.h"

namespace culprit {
namespace {

bool ended_the_run(const Measurement& measurement, const Suspect& stray) {
  return stray.operation == measurement.footprints.faulted;
}

bool is_real(const Model& model, const Measurement& measurement, const Suspect& stray) {
  // A fault counts only if the program met it too. Otherwise it is the replay that lacks something.
  if (ended_the_run(measurement, stray))
    return model.is_recorded_fault(measurement.footprints.fault, {&stray.operation, 1});
  return measurement.analysis.is_on_path(stray.operation);
}

const Suspect* stray_at(const Measurement& measurement, OpId operation) {
  for (const SuspectGroup& group : measurement.analysis.suspects) {
    const Suspect* found = first_with(group.instances, operation, &Suspect::operation);
    if (found != nullptr && found->seen) return found;
  }
  return nullptr;
}

// The host may have sized these by a result that came out differently in the replay. With such results put
// back as it read them, an access that is due to that alone stays in bounds.
void judge_off_path(Investigation& investigation, std::span<const SuspectGroup* const> groups) {
  if (groups.empty()) return;
  Plan plan = probe_plan(investigation.control().plan());
  plan.changes.restore_readbacks = true;
  const Measurement restored = investigation.control().measure_with(plan);
  for (const SuspectGroup* group : groups) {
    const Suspect* open = first_where(group->instances, [&](const Suspect& stray) {
      const OpId diverged = restored.analysis.unreliable_from;
      return !restored.footprints.has(stray.operation) || (diverged && diverged <= stray.operation) ||
             stray_at(restored, stray.operation) != nullptr;
    });
    if (open != nullptr) {
      investigation.leave(*open, group->instances.size(), Undecided{Undecided::Why::off_path});
    } else {
      investigation.leave(group->instances.front(), group->instances.size(),
                          Refuted{Refuted::By::recorded_readbacks});
    }
  }
}

struct Sighted {
  const Suspect* stray = nullptr;
  uint64_t count = 0;
  int sightings = 1;
};

void enter(Investigation& investigation, const Sighted& sighted, int runs) {
  if (sighted.sightings < runs)
    return investigation.leave(*sighted.stray, sighted.count, Undecided{Undecided::Why::sometimes});
  const Model& model = investigation.model();
  const Outcome& control = investigation.control().outcome();
  const std::vector access{sighted.stray->operation};
  Entry entry = stray_entry(model, investigation.control().measurement(), *sighted.stray, sighted.count);
  // The probe's run leaves freed memory mapped, so it may get past the fault that this same access causes.
  if (control.fault && control.running == access) entry.finding.error = control.fault;
  investigation.explain(entry.finding.error, access);
  entry.finding.reproduced = true;
  const bool elsewhere = !control.running.empty() && control.running != access;
  entry.resolution = proof::Probe{runs, control.fault, elsewhere ? control.running.front() : OpId{}};
  attach_plan(entry.finding, model.trace(), probe_plan(investigation.control().plan()));
  investigation.ledger().entries.push_back(std::move(entry));
}

void confirm(Investigation& investigation, std::span<Sighted> all) {
  if (all.empty()) return;
  const Model& model = investigation.model();
  int runs = 1;
  std::exception_ptr out_of_time;
  try {
    for (; runs < repeats; ++runs) {
      const Measurement again =
          investigation.control().measure_with(probe_plan(investigation.control().plan()));
      for (Sighted& sighted : all) {
        const Suspect* same = stray_at(again, sighted.stray->operation);
        sighted.sightings += same != nullptr && is_real(model, again, *same) ? 1 : 0;
      }
    }
  } catch (const OutOfTime&) {
    // What the probe has seen is evidence already.
    out_of_time = std::current_exception();
  }
  for (const Sighted& sighted : all) enter(investigation, sighted, runs);
  if (out_of_time) std::rethrow_exception(out_of_time);
}

}  // namespace

const Suspect* real_stray_of(const Model& model, const Measurement& measurement, const SuspectGroup& group) {
  return first_where(group.instances,
                     [&](const Suspect& stray) { return stray.seen && is_real(model, measurement, stray); });
}

Entry stray_entry(const Model& model, const Measurement& measurement, const Suspect& stray, uint64_t count) {
  Entry entry = entry_for(model.trace(), stray, count);
  entry.resolution = proof::Observed{};
  if (ended_the_run(measurement, stray)) entry.finding.error = measurement.footprints.fault;
  return entry;
}

void prove_strays(Investigation& investigation, std::span<const SuspectGroup* const> groups) {
  std::vector<Sighted> real;
  std::vector<const SuspectGroup*> off_path;
  for (const SuspectGroup* group : groups) {
    const Measurement& measurement = investigation.control().measurement();
    if (const Suspect* stray = real_stray_of(investigation.model(), measurement, *group)) {
      real.push_back({stray, group->instances.size()});
    } else if (ended_the_run(measurement, group->instances.front())) {
      // What follows it stays unmeasured, so clearing it would not clear the program.
      investigation.leave(group->instances.front(), group->instances.size(),
                          Undecided{Undecided::Why::off_path});
    } else {
      off_path.push_back(group);
    }
  }
  confirm(investigation, real);
  judge_off_path(investigation, off_path);
}

}  // namespace culprit
