#pragma once

#include "replay/prove/investigation.h"

namespace culprit {

// Runs the legal order that the seed draws. If it changes the outcome, shrinks it to a pair and reports that.
// Pairs that are no evidence, or not in scope, are set aside and the order is tried again.
void search_order(Investigation& investigation, uint64_t seed, const std::function<bool(OpId)>& in_scope);

// For a fault that the control meets just as the recording did, and that nothing else accounts for.
void report_fault_in_any_order(Investigation& investigation);

}  // namespace culprit
