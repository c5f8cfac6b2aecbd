#pragma once

#include "capture_format/trace.h"
#include "verdict/ledger.h"

namespace culprit {

// What the trace alone says: what failed, which operation is to blame, and what was in flight.
Ledger explain(const Trace& trace);

std::string shell_word(std::string_view word);

// A shell line that runs a culprit subcommand on this trace.
std::string command_for(std::string_view subcommand, const Trace& trace,
                        const std::vector<std::string>& arguments = {});

}  // namespace culprit
