#pragma once

#include "capture_format/trace.h"

namespace culprit {

// The trace as one GPU saw it, or the first if none is named. Another GPU's work keeps its number and the
// order that it makes, and touches nothing. A copy between two GPUs becomes opaque. Throws BadInput if the
// trace has no such GPU.
Trace part_of(Trace trace, GpuId gpu);

// Each part has an id of its own, so that one's plans and footprints cannot pass for another's. This gives
// the GPU of the part that has this id, if it is of the same trace.
GpuId gpu_with_id(const Trace& part, TraceId id);

}  // namespace culprit
