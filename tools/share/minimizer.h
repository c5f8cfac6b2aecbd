#pragma once

#include "tools/options.h"
#include "tools/share/packing.h"
#include "tools/share/scratch.h"

namespace culprit {

// Writes a pack of this name in the scratch folder: the smallest excerpt in which `check` still proves the
// finding, which is its first. Gives how it went: with no finding, there is no file.
Ledger minimize(const Model& model, const ShareOptions& options, const Scratch& scratch,
                std::string_view name);

}  // namespace culprit
