#include "replay/prove/findings.h"

#include "base/search.h"
#include "replay/analysis/wild_pointers.h"

namespace culprit {
namespace {

std::vector<Involved> parts_in_race(const Suspect& race) {
  std::vector<Involved> parts{{Role::first, race.other}, {Role::second, race.operation}};
  if (race.release)
    parts.insert(
        parts.end(),
        {{Role::allocation, race.allocation}, {Role::free, race.release}, {Role::reuse, race.neighbour}});
  return parts;
}

std::vector<Involved> with_those_harmed(std::vector<Involved> parts, const Suspect& suspect) {
  if (suspect.neighbour) parts.push_back({Role::neighbour, suspect.neighbour});
  if (suspect.victim) parts.push_back({Role::victim, suspect.victim});
  return parts;
}

std::vector<Involved> parts_in(const Trace& trace, const Suspect& suspect) {
  const Involved access{Role::access, suspect.operation};
  const Involved allocation{Role::allocation, suspect.allocation};
  switch (suspect.kind) {
    case FindingKind::race: return parts_in_race(suspect);
    case FindingKind::use_after_free:
      return with_those_harmed({access, {Role::free, suspect.other}, allocation}, suspect);
    case FindingKind::host_buffer_race: {
      const bool is_free =
          contains(trace[suspect.other].sightings, Sighting::freed_source, &BufferSighting::what);
      return {{Role::copy, suspect.operation}, {is_free ? Role::free : Role::witness, suspect.other}};
    }
    case FindingKind::kernel_race: return {{Role::guilty, suspect.operation}};
    case FindingKind::invalid_pointer:
      if (!suspect.other || host_range_at(trace, suspect.first_byte()) == nullptr) return {access};
      return {access, {Role::carrier, suspect.other}};
    default: return with_those_harmed({access, allocation}, suspect);
  }
}

}  // namespace

Entry entry_for(const Trace& trace, const Suspect& suspect, uint64_t count) {
  return {{.kind = suspect.kind, .count = count, .operations = parts_in(trace, suspect)}, suspect};
}

Finding symptom_of(const Outcome& outcome, const Readback* changed) {
  if (!outcome.fault) {
    return {.kind = FindingKind::wrong_result,
            .reproduced = true,
            .operations = {{Role::readback, changed->copy}}};
  }
  Finding finding{.kind = FindingKind::fault, .error = outcome.fault, .reproduced = true};
  for (const OpId id : outcome.running) {
    finding.operations.push_back({outcome.running.size() == 1 ? Role::guilty : Role::candidate, id});
  }
  return finding;
}

}  // namespace culprit
