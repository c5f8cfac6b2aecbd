#pragma once

#include "replay/analysis/analysis.h"
#include "replay/prove/bench.h"

namespace culprit {

struct Measurement {
  Footprints footprints;
  Analysis analysis;
};

// The control, with the probe on.
Plan probe_plan(const Model& model);

// One instrumented replay, and its analysis. Throws CannotTell.
Measurement measure(const Bench& bench, const Plan& plan);

// Notes what the measurement could not see.
void report_limits(const Model& model, const Measurement& measurement, Report& report);

// A doubt, if a kernel read bytes that the trace does not have.
void report_missing_input(const Model& model, const Analysis& analysis, Report& report);

}  // namespace culprit
