#pragma once

#include <unordered_map>

#include "capture_format/precedence.h"

namespace culprit {

// Which host functions must have ended before a queued operation can run.
//
// The trace orders calls by their entry, but of two that overlap on two threads the driver may have taken
// either first. So the trace can put an operation behind a host function that ended only after the host had
// seen that operation complete. Where an overlap explains that, the operation is let past.
class HostHolds {
 public:
  HostHolds(std::span<const Operation> operations, const Precedence& precedence);

  // The ends that hold this operation, beyond those that hold what it follows.
  std::span<const OpId> ends_before(OpId queued) const;

 private:
  std::unordered_map<OpId, std::vector<OpId>> ends_;
};

}  // namespace culprit
