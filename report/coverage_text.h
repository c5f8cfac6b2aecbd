#pragma once

#include "capture_format/trace.h"
#include "verdict/coverage.h"

namespace culprit {

// "checked: races, bounds; not checked: host-accesses (not in this release), inside 2 pools".
std::string coverage_text(const Coverage& coverage);

std::string blind_spot_text(const BlindSpot& spot);

// Adds what to do about each limit for which something can be done.
void explain_coverage(const Trace& trace, const Coverage& coverage, std::vector<std::string>& doubts,
                      std::vector<std::string>& notes);

}  // namespace culprit
