#include <algorithm>

#include "capture_format/memory/span_map.h"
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

// The bytes of the suspect's block that its launch reads, and that are written.
SpanMap<bool> written_input_of(Investigation& investigation, const Suspect& suspect) {
  SpanMap<bool> written;
  const Allocation* block = investigation.model().memory().made_by(suspect.allocation);
  if (block == nullptr) return written;
  for (const Access& access :
       investigation.control().measurement().footprints.of(suspect.operation).accesses) {
    if (!reads(access.kind) || is_assumed(access.kind)) continue;
    if (const auto inside = intersection(access.span, {block->range})) written.assign(*inside, true);
  }
  for (const Span& span : suspect.bytes) written.erase(span);
  return written;
}

// Whether each unwritten byte comes with a written one of the same word, as where a compressor loads a word
// to get the last byte of its input. A byte that is read by itself, such as a flag, is read for its value.
bool reads_only_partial_words(Investigation& investigation, const Suspect& suspect) {
  constexpr uint64_t word = sizeof(uint32_t);
  const SpanMap<bool> written = written_input_of(investigation, suspect);
  std::vector<Range> ranges;
  for (const Span& span : suspect.bytes) {
    if (span.mask != Span::all) return false;
    ranges.push_back(span.range);
    const Range words = rounded_out(span.range, word);
    for (Address at = words.begin; at < words.end(); at = at + word) {
      if (!written.has_any({{at, word}})) return false;
    }
  }
  // A longer run could be a whole value that lies across two words.
  return std::ranges::all_of(joined(std::move(ranges)), [](Range range) { return range.size < word; });
}

// No experiment can see into a launch whose output is in another order each time. That is let pass only for
// the kind of read that is harmless as a rule.
bool is_partial_word_in_noise(Investigation& investigation, const Tried& tried) {
  return tried.suspect.kind == FindingKind::uninitialized_read && tried.effect.reach == Reach::noise &&
         tried.effect.at == tried.suspect.operation && tried.suspect.bytes.size() <= most_spans &&
         reads_only_partial_words(investigation, tried.suspect);
}

// Clears `is_quiet` if poison changes anything on which the controls agree.
bool try_fills(Investigation& investigation, const Suspect& suspect, uint64_t count, bool& is_quiet) {
  for (const uint8_t value : poisons) {
    // Filling just before the launch shows that this reader is one that matters.
    const Plan at_launch = filling(investigation, suspect, suspect.operation, value);
    const Outcome outcome = investigation.run(at_launch);
    is_quiet &= !outcome.timed_out && !investigation.shows(at_launch, outcome, Trust::agreed);
    if (!investigation.shows(at_launch, outcome)) continue;
    // Filling at the allocation, or at the free, is the proof: a write that the probe missed would undo it.
    const auto proof = investigation.prove(
        filling(investigation, suspect, suspect.other ? suspect.other : suspect.allocation, value));
    if (!proof || proof->mends) continue;
    investigation.add(entry_for(investigation.model().trace(), suspect, count), *proof,
                      proof::Fill{value, proof->symptom});
    return true;
  }
  return false;
}

}  // namespace

bool prove_by_filling(Investigation& investigation, const Suspect& suspect, uint64_t count) {
  bool is_quiet = true;
  return try_fills(investigation, suspect, count, is_quiet);
}

void prove_uninitialized_read(Investigation& investigation, std::span<const Tried> open, uint64_t count) {
  bool is_quiet = investigation.control().is_sound();
  for (const Tried& tried : open) {
    const Suspect& suspect = tried.suspect;
    if (is_reported(investigation.ledger(), suspect)) {
      return investigation.leave(suspect, count, Undecided{Undecided::Why::behind_finding});
    }
    if (try_fills(investigation, suspect, count, is_quiet)) return;
  }
  const bool has_every_open_one = open.size() < most_open || open.size() == count;
  const auto is_excused = [&](const Tried& tried) { return is_partial_word_in_noise(investigation, tried); };
  if (is_quiet && has_every_open_one && std::ranges::all_of(open, is_excused))
    return investigation.leave(open.front().suspect, count, Refuted{Refuted::By::partial_words});
  // The experiment alone is no proof, for the same reason.
  investigation.leave(open.front().suspect, count,
                      Undecided{Undecided::Why::experiment, open.front().effect});
}

}  // namespace culprit
