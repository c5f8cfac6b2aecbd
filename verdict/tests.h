#pragma once

#include <string>
#include <vector>

#include "capture_format/trace.h"
#include "verdict/finding.h"

namespace culprit {

// The tests that ran the operations which make up the finding, each once. One test may leave work running
// into the next.
std::vector<std::string> tests_of(const Trace& trace, const Finding& finding);

}  // namespace culprit
