#pragma once

#include "capture_format/trace.h"

// What a trace's entries refer to, and what becomes of them when that is missing.

namespace culprit {

// In a full recording, whatever refers to something missing is as good as lost.
void drop_broken_definitions(Trace& trace);
bool is_whole(const Trace& trace, const Operation& operation);

// A ring leaves out blobs, code, and definitions for which it has no room. These let its entries do without.
void mend_definitions(Trace& trace);
void mend(Trace& trace, Operation& operation);

}  // namespace culprit
