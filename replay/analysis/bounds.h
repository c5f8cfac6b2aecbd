#pragma once

#include "replay/analysis/trespasses.h"
#include "replay/model/provenance.h"

namespace culprit {

// Finds the accesses that leave their block or allocation and stay within memory that CUDA has given out.
// Takes the visits that it has accounted for out of the list.
void find_overruns(const Model& model, const Footprints& footprints, const Operation& operation,
                   std::vector<Visit>& visits, Trespasses& found);

// The bytes from the owner's end to the end of that word, if one of the accesses updates the word atomically.
// CUDA has no atomics for single bytes, so libraries update the word around them.
std::optional<Span> rest_of_atomic_word(const Allocation& owner, std::span<const Access> accesses);

}  // namespace culprit
