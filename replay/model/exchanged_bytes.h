#pragma once

#include "capture_format/trace.h"

namespace culprit {

// The recorder has an opaque copy's bytes only once it is complete, and so gives them with a later call. This
// moves them to the copy: what it received becomes its source, and what it sent its own readback.
Trace with_exchanged_bytes(Trace trace);

// After that, whether it is an opaque copy that was not complete while data was still saved.
bool is_unfinished_exchange(const Operation& operation);

}  // namespace culprit
