#pragma once

#include "replay/analysis/analysis.h"
#include "replay/search/bench.h"

namespace culprit {

struct Measurement {
  Footprints footprints;
  Analysis analysis;
};

// The control, with the probe on.
Plan probe_plan(const Model& model);

// One instrumented replay, and its analysis. Throws CannotTell.
Measurement measure(const Bench& bench, const Plan& plan);

// Says what the measurement could not see: as a doubt where that may hide a bug wholly, else as a note.
void report_limits(const Model& model, const Measurement& measurement, Report& report);

}  // namespace culprit
