#pragma once

#include "replay/prove/measurement.h"

// What is known of a pair of operations besides the outcome of flipping them.

namespace culprit {

// An operation that follows `first`, or is it, and wrote a few bytes of host-visible memory before `second`
// was issued. The host may have polled those bytes, which orders the pair with no CUDA call.
// Without footprints, any kernel that is given a pinned pointer may have.
OpId possible_signal(const Model& model, const Footprints* footprints, OpId first, OpId second);

// Whether any work in the trace could be such a signal.
bool host_may_poll(const Model& model);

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
