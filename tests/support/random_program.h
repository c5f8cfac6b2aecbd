#pragma once

#include "capture_format/trace.h"

namespace culprit::testing {

// A run that CUDA could have given, with about `calls` calls after its set-up: streams of every kind in two
// contexts, events, copies in every direction and mode, frees, syncs, host functions, failed calls, and calls
// that overlap on two threads. No address is used twice. The same seed always gives the same trace.
Trace random_program(uint64_t seed, int calls = 40);

}  // namespace culprit::testing
