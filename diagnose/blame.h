#pragma once

#include <optional>

#include "capture_format/trace.h"

namespace culprit {

struct Candidate {
  OpId operation;
  // What makes it more suspect than the others, if anything does.
  std::string reason;
};

struct Blame {
  // The call that first returned the fatal error.
  OpId surfaced;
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
