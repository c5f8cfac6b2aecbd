#pragma once

#include "capture_format/trace.h"
#include "verdict/finding.h"

// Calls that failed without killing the context.

namespace culprit {

// Those before a fault, the latest first.
std::vector<Fact> last_failed_allocations(const Trace& trace, const Operation& fault);

// Says so if the first allocation to fail lacked memory that an earlier failure left unfreed. Else empty.
std::string knock_on_note(const Trace& trace);

}  // namespace culprit
