#pragma once

#include <unordered_map>

#include "capture_format/operation.h"

namespace culprit {

class Precedence;

// For a queued operation, the host functions that must end before it runs, beyond those that hold what it
// follows.
using HostHolds = std::unordered_map<OpId, std::vector<OpId>>;

// The trace orders calls by their entry, but of two that overlap on two threads the driver may have taken
// either first. So the trace can put an operation behind a host function that had not ended when the host saw
// that operation complete. Where an overlap explains that, the operation is let past.
HostHolds find_host_holds(std::span<const Operation> operations, const Precedence& precedence);

}  // namespace culprit
