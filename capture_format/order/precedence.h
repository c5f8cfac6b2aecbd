#pragma once

#include "capture_format/order/host_holds.h"
#include "capture_format/order/ordering.h"
#include "capture_format/trace.h"

namespace culprit {

// One step of the host's recorded sequence, over all its threads.
struct HostStep {
  enum class Kind { issue, return_from };
  Kind kind{};
  OpId operation;
};

// The ordering rules applied to a whole trace: what precedes what, in every run that CUDA allows.
class Precedence {
 public:
  // Takes a trace's operations, or a prefix of them, which must outlive this. A sync on a weaker basis than
  // `weakest` orders nothing, unless it is on the basis `also`.
  explicit Precedence(std::span<const Operation> operations,
                      Sync::Basis weakest = Sync::Basis::watchdogs_query, Sync::Basis also = {});

  // Whether `first` always completes before `second` starts, or, if `second` is not queued, before it
  // returns.
  bool ordered(OpId first, OpId second) const;

  // Successful calls only.
  const std::vector<HostStep>& host_sequence() const { return host_sequence_; }
  // Each stream's queued operations, in order.
  const std::map<StreamId, std::vector<OpId>>& streams() const { return streams_; }

  // The operation before this one in its stream.
  OpId previous(OpId queued) const { return nodes_[queued].previous; }
  // What it waits for on other streams, beyond what `previous` did.
  const Frontier& waits(OpId queued) const { return nodes_[queued].waits; }
  // What the host waits for before the call returns.
  const Frontier& awaited(OpId call) const { return nodes_[call].awaited; }
  // The run that ended a queued host function, which holds its stream until then.
  OpId end_of(OpId host_function) const { return nodes_[host_function].end; }
  // The host functions that must end first, beyond those that hold what it follows.
  std::span<const OpId> held_by(OpId queued) const;

  // The operation cannot start before the host has reached this tick: its own, or a host function's end.
  Tick released_at(OpId queued) const { return nodes_[queued].released_at; }

  // When a call first proved the operation complete to the host; `never` if none did.
  Tick known_complete_at(OpId queued) const { return nodes_[queued].known_complete_at; }
  static constexpr Tick never{UINT64_MAX};

  // The latest operation of the stream that the breadcrumb shows finished.
  OpId finished_by(Breadcrumb crumb) const;

 private:
  struct Node {
    OpId previous;
    OpId end;
    std::shared_ptr<const Frontier> after;
    Frontier waits;
    Frontier awaited;
    Tick released_at;
    Tick known_complete_at = never;
  };

  const Operation& at(OpId id) const { return operations_[position_in(operations_, id)]; }
  void sequence_host();
  void find_host_function_ends();
  void issue(Ordering& ordering, const Operation& operation);
  void complete(Ordering& ordering, const Operation& operation);
  void find_release(const Operation& queued);

  std::span<const Operation> operations_;
  Sync::Basis weakest_;
  Sync::Basis also_;
  PerOperation<Node> nodes_;
  std::vector<HostStep> host_sequence_;
  std::map<StreamId, std::vector<OpId>> streams_;
  std::unordered_map<Tick, OpId> by_breadcrumb_;
  HostHolds holds_;
};

bool has_sync_on(std::span<const Operation> operations, Sync::Basis basis);

}  // namespace culprit
