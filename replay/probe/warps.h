#pragma once

#include <vector>

#include "replay/probe/meeting.h"

namespace culprit {

struct Survey {
  std::vector<Conflict> conflicts;
  // How long the launch took, if it had any.
  uint32_t microseconds = 0;
};

// Watches and steers the threads of the launch that is queued next. Results are there once it has ended.
class Warps {
 public:
  virtual ~Warps() = default;

  // Looks for conflicts. Some are ordered all the same, by a lock, a flag or a barrier of another kind.
  virtual void survey_next_launch() = 0;
  virtual Survey surveyed() = 0;

  // Holds each of the two threads just before its access, for a while. If they meet, nothing orders them.
  virtual void hold_in_next_launch(const Conflict& conflict, probe::Lead lead) = 0;
  // Whether they did, for each launch that has held since the last call.
  virtual std::vector<bool> meetings() = 0;
};

}  // namespace culprit
