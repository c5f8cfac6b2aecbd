#pragma once

#include "replay/analysis/suspects.h"

namespace culprit {

// What the suspect is, where, and how to mend it. The proof is the caller's to add.
// A race with no bytes is one that only a flip has shown.
Finding describe_suspect(const Model& model, const Suspect& suspect, uint64_t count);

}  // namespace culprit
