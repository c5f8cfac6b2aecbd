#pragma once

#include "replay/prove/bench.h"

namespace culprit {

// Runs the plan under one of compute-sanitizer's tools. What the tool reports is a lead, not evidence.
Ledger replay_under_sanitizer(const Bench& bench, const Plan& plan, const std::string& tool);

}  // namespace culprit
