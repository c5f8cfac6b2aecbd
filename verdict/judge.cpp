#include "verdict/judge.h"

namespace culprit {
namespace {

bool is_open(const Entry& entry) { return !entry.suppressed && entry.as<Undecided>() != nullptr; }

// Whether the program surely does what the suspect says, whatever comes of it.
bool is_certain(const Entry& entry) {
  if (!entry.suspect || entry.suspect->seen) return false;
  const Suspect& suspect = *entry.suspect;
  if (suspect.kind == FindingKind::kernel_race) return !suspect.hazards.empty() || suspect.witness;
  if (is_assumed(suspect.access) || is_assumed(suspect.other_access)) return false;
  if (const auto* refuted = entry.as<Refuted>())
    return refuted->by == Refuted::By::experiment || refuted->by == Refuted::By::partial_words;
  const auto* undecided = entry.as<Undecided>();
  return undecided != nullptr && undecided->why != Undecided::Why::maybe_atomics &&
         undecided->why != Undecided::Why::off_path && undecided->why != Undecided::Why::behind_finding;
}

}  // namespace

Verdict judge(const Ledger& ledger) {
  if (ledger.has_findings()) return Verdict::found;
  const bool is_covered = ledger.coverage
                              ? ledger.coverage->those(Coverage::State::could_not_run).empty()
                              : ledger.search != SearchKind::check && ledger.search != SearchKind::nothing;
  if (!is_covered || !ledger.doubts.empty() || std::ranges::any_of(ledger.entries, is_open)) {
    return Verdict::inconclusive;
  }
  return ledger.search == SearchKind::fatal_error ? Verdict::no_fault : Verdict::clean;
}

void make_strict(Ledger& ledger) {
  for (Entry& entry : ledger.entries) {
    if (entry.as<Proved>() == nullptr && is_certain(entry)) entry.resolution = proof::Strict{};
  }
}

}  // namespace culprit
