#pragma once

#include "capture_format/trace.h"
#include "replay/model/plan.h"
#include "verdict/finding.h"

namespace culprit {

// Saves the plan beside the trace, failing that in the current or the temporary folder, and gives the finding
// its path and the command that runs it. A file that holds anything else is never replaced.
void attach_plan(Finding& finding, const Trace& trace, const Plan& plan);

}  // namespace culprit
