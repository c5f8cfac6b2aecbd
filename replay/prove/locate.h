#pragma once

#include "replay/prove/bench.h"

namespace culprit {

// Gives each finding about memory the instructions that make its access, with their lines. That takes one
// more pass, if there is such a finding. Nothing else in the ledger changes, however that pass ends.
void locate_accesses(const Bench& bench, Ledger& ledger);
// The same for findings that may show only under this plan.
void locate_accesses(const Bench& bench, Ledger& ledger, Plan plan);

}  // namespace culprit
