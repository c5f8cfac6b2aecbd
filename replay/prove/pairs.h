#pragma once

#include "replay/prove/measurement.h"

// What is known of a pair of operations besides the outcome of flipping them.

namespace culprit {

// The two operations of a race, of a use and its free, or of a copy and the call that saw its source changed.
struct Pair {
  OpId first;
  OpId second;
};
Pair pair_of(const Suspect& suspect);

enum class Overlap {
  // As far as the probe saw.
  none,
  only_atomics,
  // Both change the same bytes, and the probe cannot tell whether they do so atomically.
  maybe_atomics,
  conflict,
};
Overlap overlap_of(const Model& model, const Footprints* footprints, OpId one, OpId other);

// The wait that orders the pair, repeated wherever the same two call sites meet again.
std::vector<Wait> waits_between_sites(const Model& model, OpId first, OpId second);

}  // namespace culprit
