#pragma once

#include "replay/engine/machine.h"
#include "replay/engine/outcome.h"

namespace culprit {

// Runs one plan in this process. After a fault the machine is of no further use.
Outcome run_plan(const Model& model, Machine& machine, const Plan& plan);
// The same for a plan with experiments, which takes an instrumented machine.
Outcome run_experiments(const Model& model, Machine& machine, const Plan& plan, const Footprints& footprints);
// Its outcome's footprints are these, with their jumps.
Outcome run_provenance(const Model& model, Machine& machine, const Plan& plan, Footprints footprints);

}  // namespace culprit
