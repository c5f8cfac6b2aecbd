#pragma once

#include <chrono>

#include "capture_format/trace.h"

namespace culprit {

// `end` came from read_end_of_trace, which numbers only what it reads. This gives the number that read_trace
// gives to each of those operations, in a small part of its time and memory. Nothing if that takes too long.
std::optional<PerOperation<OpId>> numbers_in_whole_trace(const Trace& end,
                                                         std::chrono::nanoseconds time_allowed);

}  // namespace culprit
