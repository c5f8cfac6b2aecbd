#pragma once

#include "capture_format/order/precedence.h"
#include "verdict/finding.h"

namespace culprit {

struct Edge {
  OpId from;
  OpId to;
  auto operator<=>(const Edge&) const = default;
};

// The few operations around a finding that show how it is ordered, however long the trace is.
struct Neighbourhood {
  std::set<OpId> operations;
  // Between those operations: of one stream for another, and of the host for a stream.
  std::set<Edge> waits;
  std::optional<Edge> missing_wait;
};

Neighbourhood neighbourhood_of(const Trace& trace, const Precedence& precedence, const Finding& finding);

// The stream in which an operation is queued. None for what the host does itself.
inline StreamId lane_of(const Operation& operation) {
  return is_queued(operation) ? operation.stream : StreamId{};
}

}  // namespace culprit
