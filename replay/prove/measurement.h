#pragma once

#include "replay/analysis/analysis.h"
#include "replay/prove/bench.h"

namespace culprit {

struct Measurement {
  Footprints footprints;
  Analysis analysis;
};

// The control, with the probe on. It restores checkpoints if the other plan does.
Plan probe_plan(const Plan& like);

// One instrumented replay, and its analysis. Throws CannotTell.
Measurement measure(const Bench& bench, const Plan& plan, const std::vector<bool>& unstable = {});
// The same with no analysis.
Footprints footprints_under(const Bench& bench, const Plan& plan);

// Enters what the measurement could not see in the ledger, which must have a coverage.
void note_limits(const Model& model, const Measurement& measurement, Ledger& ledger);

// A doubt, if a kernel read bytes that the trace does not have.
void doubt_missing_input(const Analysis& analysis, Ledger& ledger);

}  // namespace culprit
