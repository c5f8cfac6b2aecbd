#include "replay/prove/findings.h"
#include "replay/prove/passes.h"
#include "replay/prove/provers.h"

namespace culprit {

void prove_trespass(Investigation& investigation, std::span<const Tried> open, uint64_t count) {
  const Tried& tried = open.front();
  const Suspect& suspect = tried.suspect;
  if (!is_harmful(tried.effect.reach)) {
    using enum Undecided::Why;
    return investigation.leave(suspect, count,
                               Undecided{tried.writes_unowned ? writes_unowned : experiment, tried.effect});
  }
  if (!investigation.control().measurement().analysis.is_on_path(suspect.operation))
    return investigation.leave(suspect, count, Undecided{Undecided::Why::off_path, tried.effect});
  // A whole replay is the plainer proof, where no new owner overwrites the poison.
  const bool reads_free_block = suspect.other && !suspect.neighbour && !writes(suspect.access);
  if (reads_free_block && prove_by_filling(investigation, suspect, count)) return;
  if (!prove_locally(investigation, entry_for(investigation.model().trace(), suspect, count),
                     tried.experiment, tried.fill))
    investigation.leave(suspect, count, Undecided{Undecided::Why::sometimes, tried.effect});
}

}  // namespace culprit
