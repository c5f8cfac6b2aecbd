#pragma once

#include <optional>

#include "capture_format/trace.h"
#include "diagnose/pointers.h"

namespace culprit {

struct Candidate {
  OpId operation;
  // What makes it more suspect than the others, if anything does.
  BadPointer pointer;
};

struct Blame {
  // The call that first returned the fatal error.
  OpId surfaced;
  // The call at which culprit caused it on purpose, if it did.
  OpId injected;
  // The unfinished work that could have started, the most suspect first.
  std::vector<Candidate> candidates;
  // Unfinished work that was still waiting for a candidate.
  uint64_t waiting = 0;
  // Later calls that failed because the context was dead.
  std::vector<OpId> echoes;
};

// Nothing if the trace holds no fatal error.
std::optional<Blame> assign_blame(const Trace& trace);

}  // namespace culprit
