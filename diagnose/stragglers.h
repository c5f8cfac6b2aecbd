#pragma once

#include "diagnose/standing.h"

// Which processes of a job the others are waiting for.

namespace culprit {

struct Rank {
  std::filesystem::path trace;
  Process process;
  Standing standing;
  // The work that it is stalled in, a collective before any other. Empty if there is none.
  std::string stalled_in;
  bool in_collective = false;
};

Rank rank_of(const Trace& trace, Standing standing);

struct Stragglers {
  // Places among the ranks, the one that has been silent for longest first.
  std::vector<size_t> behind;
  // Empty if no rank is stalled.
  std::string conclusion;
};

Stragglers find_stragglers(std::span<const Rank> ranks);

}  // namespace culprit
