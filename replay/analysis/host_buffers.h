#pragma once

#include "replay/analysis/suspects.h"

namespace culprit {

// Finds host sources that changed before their copy was known complete, other than by work that follows it.
void find_changed_sources(const Model& model, const Footprints& footprints, SuspectList& suspects);

}  // namespace culprit
