#pragma once

#include "replay/prove/investigation.h"

namespace culprit {

// One instance of a suspect, and the furthest that an experiment on it got.
struct Tried {
  Suspect suspect;
  Effect effect;
  Experiment experiment;
  uint8_t fill = 0;
  bool writes_unowned = false;
};

// Each costs whole replays.
constexpr size_t most_open = 3;

// What local experiments make of every instance of one group.
struct LocalResult {
  // A few of those that were not refuted, the harmful first.
  std::vector<Tried> open;
  // The grounds, if none is open.
  Refuted refuted;
};

// One result for each group, from a few passes in all. None of the groups may be of stray accesses.
std::vector<LocalResult> try_locally(Investigation& investigation,
                                     std::span<const SuspectGroup* const> groups);

}  // namespace culprit
