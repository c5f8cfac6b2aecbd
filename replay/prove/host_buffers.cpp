#include "diagnose/describe.h"
#include "replay/prove/pairs.h"
#include "replay/prove/provers.h"
#include "replay/prove/suspect_text.h"

namespace culprit {

bool prove_host_buffer_race(Investigation& investigation, const SuspectGroup& group) {
  const Model& model = investigation.model();
  for (const Suspect& suspect : group.instances) {
    Plan plan = investigation.base();
    plan.late_sources = {suspect.operation};
    const auto proof = investigation.prove(plan);
    if (!proof || proof->mends) continue;

    const Footprints& footprints = investigation.control().measurement().footprints;
    const OpId signal = possible_signal(model, &footprints, suspect.operation, suspect.other);
    if (signal && investigation.control().is_sound()) {
      investigation.set_aside(
          describe_suspect(model, suspect, 1),
          std::format("the host changed the source of {} before any call showed it complete, but it may have "
                      "polled the pinned memory that {} writes",
                      mention(model.trace(), suspect.operation), mention(model.trace(), signal)));
      return true;
    }
    Finding finding = describe_suspect(model, suspect, group.count);
    finding.facts.push_back(proof->fact("with the later bytes", "with the bytes as queued"));
    finding.fix += std::format(" (with the buffer left alone: 0 of {})", repeats);
    investigation.add(std::move(finding), *proof);
    return true;
  }
  return false;
}

}  // namespace culprit
