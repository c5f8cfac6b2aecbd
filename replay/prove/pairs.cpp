#include "replay/prove/pairs.h"

#include <algorithm>

#include "replay/model/schedule.h"
#include "replay/prove/touched.h"

namespace culprit {

Pair pair_of(const Suspect& suspect) {
  return suspect.kind == FindingKind::race ? Pair{suspect.other, suspect.operation}
                                           : Pair{suspect.operation, suspect.other};
}

Overlap overlap_of(const Model& model, const Footprints* footprints, OpId one, OpId other) {
  const Trace& trace = model.trace();
  const bool both_kernels = trace[one].is<Launch>() && trace[other].is<Launch>();
  if (footprints == nullptr || !footprints->has(one) || !footprints->has(other)) {
    return both_kernels ? Overlap::maybe_atomics : Overlap::conflict;
  }

  const bool atomics_unseen = both_kernels && !footprints->without_sanitizer.empty();
  bool may_be_atomics = false;
  Overlap overlap = Overlap::none;
  Touched(footprints->accesses_of(model, trace[one]))
      .for_each_shared(
          footprints->accesses_of(model, trace[other]), [&](const Span&, AccessKind own, AccessKind theirs) {
            if (!writes(own) && !writes(theirs)) return;
            may_be_atomics |= atomics_unseen && writes(own) && writes(theirs);
            overlap = std::max(overlap, conflict(own, theirs) ? Overlap::conflict : Overlap::only_atomics);
          });
  return may_be_atomics ? Overlap::maybe_atomics : overlap;
}

std::vector<Wait> waits_between_sites(const Model& model, OpId first, OpId second) {
  const Site first_site = site_of(model.trace()[first]);
  const Site second_site = site_of(model.trace()[second]);
  std::vector<Wait> waits{{second, first}};
  // In each stream, the latest operation from the first site that the host does not know to be complete.
  std::map<StreamId, OpId> pending;
  for (const Operation& operation : model.operations()) {
    if (!model.runs(operation.id) || !is_queued(operation)) continue;
    const Site site = site_of(operation);
    if (site == second_site) {
      std::erase_if(pending, [&](const auto& entry) {
        return model.guarantees().known_complete_at(entry.second) < operation.entered;
      });
      for (const auto [stream, earlier] : pending) {
        const Wait wait{operation.id, earlier};
        if (wait != waits.front() && !model.guarantees().ordered(earlier, operation.id)) {
          waits.push_back(wait);
        }
      }
    }
    if (site == first_site) pending[operation.stream] = operation.id;
  }
  if (!schedule(model, {.waits = waits})) waits.resize(1);
  return waits;
}

}  // namespace culprit
