#pragma once

#include "capture_format/trace.h"
#include "verdict/finding.h"

namespace culprit {

// From the allocation that a finding is about to its free.
struct Life {
  OpId made;
  OpId freed;
  // Its copies and memsets, and the launches whose arguments point into it.
  std::vector<OpId> uses;
};

std::optional<Life> life_in(const Trace& trace, const Finding& finding);

}  // namespace culprit
