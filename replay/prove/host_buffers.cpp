#include "replay/prove/findings.h"
#include "replay/prove/provers.h"

namespace culprit {

void prove_host_buffer_race(Investigation& investigation, std::span<const Tried> open, uint64_t count) {
  for (const Tried& tried : open) {
    const Suspect& suspect = tried.suspect;
    Plan plan = investigation.base();
    plan.changes.late_sources = {suspect.operation};
    const auto proof = investigation.prove(plan);
    if (!proof || proof->mends) continue;
    if (const auto excuse = excuse_for(investigation, suspect, *proof)) {
      return investigation.leave(suspect, count, *excuse);
    }
    return investigation.add(entry_for(investigation.model().trace(), suspect, count), *proof,
                             proof::LaterBytes{proof->symptom});
  }
  conclude_locally(investigation, open.front(), count);
}

}  // namespace culprit
