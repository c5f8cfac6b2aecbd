#pragma once

#include <ostream>

#include "diagnose/symbols.h"

namespace culprit {

// Writes these operations, which are in order, in the Trace Event format that Perfetto opens.
void write_timeline(const Trace& trace, Symbolizer& symbols, std::span<const OpId> operations,
                    std::ostream& out);

}  // namespace culprit
