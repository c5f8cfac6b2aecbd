#pragma once

#include "capture_format/trace.h"
#include "verdict/finding.h"

namespace culprit {

constexpr const char* instruction_label = "line";

// Adds a fact for each of its instructions: "read at join.cu:31, block (2,0,0) thread (17,0,0)".
void describe_instructions(const Trace& trace, Finding& finding);

}  // namespace culprit
