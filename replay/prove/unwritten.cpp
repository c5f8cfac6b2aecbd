#include <algorithm>

#include "replay/prove/findings.h"
#include "replay/prove/provers.h"

namespace culprit {
namespace {

constexpr size_t most_spans = 256;

Plan filling(const Investigation& investigation, const Suspect& suspect, OpId before, uint8_t value) {
  Plan plan = investigation.base();
  plan.memory.ignored_byte = value;
  for (const Span& span : std::span(suspect.bytes).first(std::min(suspect.bytes.size(), most_spans))) {
    plan.changes.overwrites.push_back({before, span, value});
  }
  return plan;
}

// Suspects are tried from the last to the first. An earlier reader of the same allocation would only show
// the later one's symptom.
bool is_reported(const Ledger& ledger, const Suspect& suspect) {
  return std::ranges::any_of(ledger.entries, [&](const Entry& entry) {
    return entry.is_finding() && entry.finding.kind == suspect.kind &&
           entry.suspect->allocation == suspect.allocation;
  });
}

}  // namespace

void prove_uninitialized_read(Investigation& investigation, std::span<const Tried> open, uint64_t count) {
  for (const Tried& tried : open) {
    const Suspect& suspect = tried.suspect;
    if (is_reported(investigation.ledger(), suspect)) {
      return investigation.leave(suspect, count, Undecided{Undecided::Why::behind_finding});
    }
    for (const uint8_t value : poisons) {
      // Filling just before the launch shows that this reader is one that matters.
      const Plan at_launch = filling(investigation, suspect, suspect.operation, value);
      if (!investigation.shows(at_launch, investigation.run(at_launch))) continue;
      // Filling at the allocation, or at the free, is the proof: a write that the probe missed would undo it.
      const auto proof = investigation.prove(
          filling(investigation, suspect, suspect.other ? suspect.other : suspect.allocation, value));
      if (!proof || proof->mends) continue;
      return investigation.add(entry_for(investigation.model().trace(), suspect, count), *proof,
                               proof::Fill{value, proof->symptom});
    }
  }
  // The experiment alone is no proof, for the same reason.
  investigation.leave(open.front().suspect, count,
                      Undecided{Undecided::Why::experiment, open.front().effect});
}

}  // namespace culprit
