#pragma once

#include <unordered_set>

#include "capture_format/trace.h"
#include "verdict/ledger.h"

namespace culprit {

std::unordered_set<Hash> data_blobs_of(const Trace& trace);
std::unordered_set<Hash> code_blobs_of(const Trace& trace);

// What the trace holds that is the user's, a line for each kind.
std::vector<std::string> inventory(const Trace& trace);

// Adds what is saved in a packed trace to the ledger of `explain`.
void add_saved(const Trace& trace, Ledger& ledger);

}  // namespace culprit
