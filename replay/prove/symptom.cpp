#include "replay/prove/symptom.h"

#include "base/units.h"
#include "diagnose/names.h"

namespace culprit {

Finding symptom_of(const Model& model, const Outcome& outcome, const Readback* changed) {
  const Trace& trace = model.trace();
  if (!outcome.fault) {
    return {.kind = FindingKind::wrong_result,
            .summary = std::format("{} reads back other bytes than in the control",
                                   short_name(trace, trace[changed->copy])),
            .reproduced = true,
            .operations = {{Role::readback, changed->copy}}};
  }
  Finding finding{.kind = FindingKind::fault, .error = outcome.fault, .reproduced = true};
  const bool sole = outcome.running.size() == 1;
  for (const OpId id : outcome.running) {
    finding.operations.push_back({sole ? Role::guilty : Role::candidate, id});
  }
  finding.summary = sole ? std::format("{} causes {}", short_name(trace, trace[outcome.running.front()]),
                                       error_name(outcome.fault))
                         : std::format("{} with {} in flight", error_name(outcome.fault),
                                       counted(outcome.running.size(), "candidate", "candidates"));
  return finding;
}

std::string symptom_words(Result fault, const Readback* changed) {
  return fault || changed == nullptr ? error_name(fault)
                                     : std::format("a different readback at #{}", changed->copy);
}

}  // namespace culprit
