#pragma once

#include <optional>
#include <set>

#include "capture_format/memory/timeline.h"
#include "capture_format/order/precedence.h"
#include "replay/model/host_sources.h"
#include "replay/model/host_writes.h"
#include "replay/model/plan.h"

namespace culprit {

// What a wild pointer gives if it lands in the addresses that stand for shared memory.
constexpr Result invalid_address_space{717};

// What a copy brought to the host, or sent outside, in the recording.
struct Readback {
  OpId copy;
  uint32_t transfer = 0;
  // The call at whose return it was hashed. For what was sent, the copy itself.
  OpId proof;
  Hash recorded;
};

// Where a replay must stop, though the trace goes on.
struct Cut {
  OpId operation;
  std::string reason;
};

// The part of a trace that can be replayed, as a graph of operations over allocations.
class Model {
 public:
  // Of a trace with work on several GPUs it takes one's part. Throws BadInput if there is no such GPU.
  explicit Model(Trace trace, GpuId gpu = {});
  Model(const Model&) = delete;

  const Trace& trace() const { return trace_; }
  // Up to the first gap or fatal error.
  std::span<const Operation> operations() const { return operations_; }
  const std::optional<Cut>& cut() const { return cut_; }
  // The fatal error that ends those operations, if one does.
  Result recorded_fault() const { return recorded_fault_; }
  // Whether a replay's fault is that one: the same kind of error, at a call site that the recording had in
  // flight.
  bool is_recorded_fault(Result fault, std::span<const OpId> running) const;
  // Null if no context was used.
  const Gpu* gpu() const { return gpu_; }

  // Every order that the recorded run had, which a replay keeps.
  const Precedence& precedence() const { return precedence_; }
  // The orders that the program can rely on. A pool's or a library's query that happened to succeed is none.
  const Precedence& guarantees() const { return guarantees_ ? *guarantees_ : precedence_; }
  std::span<const HostStep> host_sequence() const { return host_sequence_; }
  // False for a failed call, for an exchange that a fault cut short, and for queued work behind that or
  // behind a host function that never ended.
  bool runs(OpId operation) const { return operation.value <= operations_.size() && runs_[operation]; }
  bool has_work() const;

  // What must finish before an allocation can take over its addresses. CUDA arranges that out of sight, so
  // a replay has to, but a program cannot rely on it. Likewise, what a host write must not overtake.
  std::span<const OpId> reuse_waits(OpId alloc) const;

  const MemoryTimeline& memory() const { return memory_; }
  // CUDA's own, as far as the trace can be replayed.
  std::span<const Allocation> allocations() const;
  // Whether it is pinned at any time in the trace.
  bool is_host_address(Address address) const;
  // The same, for pinned or managed.
  bool host_can_write_at(Address address) const;
  // Whether a kernel's arguments point into pinned memory.
  bool reaches_host_memory(OpId launch) const { return reaches_host_memory_[launch]; }
  const HostSources& host_sources() const { return host_sources_; }
  const HostWrites& host_writes() const { return host_writes_; }
  const std::vector<Readback>& readbacks() const { return readbacks_; }

  // The calls that have a checkpoint which no other thread's work may have overtaken.
  const std::set<OpId>& checkpoints() const { return checkpoints_; }

  // The plan that others start from: as recorded, with nothing added.
  Plan plain_plan() const;

 private:
  std::span<const Operation> find_replayable();
  std::span<const HostStep> trim_host_sequence() const;
  PerOperation<bool> find_what_runs() const;
  PerOperation<bool> follow_memory();
  void find_readbacks();
  void find_checkpoints();

  Trace trace_;
  std::optional<Cut> cut_;
  Result recorded_fault_;
  std::set<Site> sites_in_flight_;
  std::vector<Range> host_ranges_;
  std::vector<Range> managed_ranges_;
  const Gpu* gpu_ = nullptr;
  Tick end_ = Precedence::never;
  MemoryTimeline memory_{trace_.operations};
  std::unordered_map<OpId, std::vector<OpId>> reuse_waits_;
  std::vector<Readback> readbacks_;
  std::set<OpId> checkpoints_;

  // Each of these is computed from those before it.
  std::span<const Operation> operations_;
  Precedence precedence_;
  std::optional<Precedence> guarantees_;
  std::span<const HostStep> host_sequence_;
  PerOperation<bool> runs_;
  PerOperation<bool> reaches_host_memory_;
  HostSources host_sources_;
  HostWrites host_writes_;
};

}  // namespace culprit
