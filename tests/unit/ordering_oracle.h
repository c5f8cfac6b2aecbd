#pragma once

#include <vector>

#include "capture_format/trace.h"

namespace culprit::testing {

// CUDA's ordering rules by brute force: every edge that they give, then reachability. It shares no logic with
// Ordering, and must stay so.
class OrderingOracle {
 public:
  explicit OrderingOracle(const Trace& trace);

  static bool runs_in_stream(const Operation& operation);
  // As Precedence::ordered.
  bool ordered(OpId first, OpId second) const;
  bool finishes_before_return(OpId queued, OpId call) const;

 private:
  enum Moment { issue, returns, starts, finishes, moments };
  static size_t node(OpId operation, Moment moment) { return operation.value * moments + moment; }

  void edge(OpId from, Moment from_moment, OpId to, Moment to_moment);
  void add_host_sequence();
  void add_edges(const Operation& earlier, const Operation& later);
  bool share_a_queue(const Operation& one, const Operation& other) const;
  bool is_snapshot(const Operation& record, EventId event, const Operation& user) const;

  const Trace& trace_;
  std::vector<const Operation*> calls_;
  std::map<StreamId, StreamKind> kinds_;
  std::vector<std::vector<size_t>> edges_;
  std::vector<std::vector<char>> reaches_;
};

}  // namespace culprit::testing
