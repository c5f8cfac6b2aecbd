#pragma once

#include "capture_format/trace.h"
#include "verdict/ledger.h"

namespace culprit {

// "cudaErrorIllegalAddress", or "a different readback at #52".
std::string symptom_text(const Symptom& symptom);

// Adds the proof's line, and what is known of the fix.
void describe_proof(const Trace& trace, const Proved& proved, Finding& finding);

// A clause that can follow the suspect's summary.
std::string reason_text(const Trace& trace, const Refuted& refuted);
std::string reason_text(const Trace& trace, const Undecided& undecided);

}  // namespace culprit
