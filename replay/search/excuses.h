#pragma once

#include "replay/model/model.h"

// A replay is open loop, so a flip can go wrong in ways that the live program never would.

namespace culprit {

// An operation that follows `first`, or is it, and wrote a little host-visible memory before `second` was
// issued. The host may have polled those bytes, which orders the pair with no CUDA call.
OpId possible_signal(const Model& model, OpId first, OpId second);

// The wait that orders the pair, repeated wherever the same two call sites meet again.
std::vector<Wait> waits_between_sites(const Model& model, OpId first, OpId second);

}  // namespace culprit
