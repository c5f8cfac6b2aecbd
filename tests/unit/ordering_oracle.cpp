#include "ordering_oracle.h"

#include <cuda.h>

#include <algorithm>

namespace culprit::testing {
namespace {

enum class Waits { no, for_earlier, for_itself };

Waits host_waits(const Operation& operation) {
  using enum Waits;
  if (const auto* memset = operation.as<Memset>()) {
    if (memset->mode == CallMode::async) return no;
    return memset->mode == CallMode::synchronous || memset->to.space == Space::pinned ? for_itself : no;
  }
  const auto* copy = operation.as<Copy>();
  if (copy == nullptr) return no;
  if (copy->mode == CallMode::synchronous) return for_itself;
  // Rows are the source and columns the target: device, pinned, pageable.
  constexpr Waits plain[3][3]{{no, for_itself, for_itself},
                              {for_itself, for_itself, for_itself},
                              {for_earlier, for_itself, for_itself}};
  constexpr Waits async[3][3]{
      {no, no, for_itself}, {no, for_itself, for_itself}, {no, for_itself, for_itself}};
  const Transfer& transfer = copy->transfers.at(0);
  return (copy->mode == CallMode::plain
              ? plain
              : async)[static_cast<int>(transfer.from.space)][static_cast<int>(transfer.to.space)];
}

bool waits_for_whole_context(const Operation& operation) {
  if (const auto* sync = operation.as<Sync>()) return sync->scope == SyncScope::context;
  if (const auto* set = operation.as<SetLimit>()) return set->limit == CU_LIMIT_STACK_SIZE;
  const auto* free = operation.as<Free>();
  return free != nullptr && !operation.stream && free->kind != MemoryKind::pool;
}

bool is_record_of(const Operation& operation, EventId event) {
  const auto* call = operation.as<EventCall>();
  return call != nullptr && call->action == EventCall::Action::record && call->event == event;
}

}  // namespace

bool OrderingOracle::runs_in_stream(const Operation& operation) {
  return operation.stream && !operation.is<StreamCreate, StreamDestroy, Sync, HostFunctionRun>();
}

OrderingOracle::OrderingOracle(const Trace& trace)
    : trace_(trace), edges_((trace.operations.size() + 1) * moments) {
  for (const Operation& operation : trace.operations) {
    if (!operation.succeeded()) continue;
    if (const auto* create = operation.as<StreamCreate>()) kinds_[operation.stream] = create->kind;
    const OpId id = operation.id;
    if (runs_in_stream(operation)) {
      edge(id, issue, id, starts);
      edge(id, starts, id, finishes);
      if (host_waits(operation) == Waits::for_itself) edge(id, finishes, id, returns);
    }
    for (const Operation* earlier : calls_) {
      if (runs_in_stream(*earlier)) add_edges(*earlier, operation);
    }
    calls_.push_back(&operation);
  }
  add_host_sequence();

  for (const std::vector<size_t>& successors : edges_) {
    std::vector<char>& reached = reaches_.emplace_back(edges_.size());
    for (std::vector<size_t> open = successors; !open.empty();) {
      const size_t next = open.back();
      open.pop_back();
      if (std::exchange(reached[next], 1) == 0) {
        open.insert(open.end(), edges_[next].begin(), edges_[next].end());
      }
    }
  }
}

void OrderingOracle::edge(OpId from, Moment from_moment, OpId to, Moment to_moment) {
  edges_[node(from, from_moment)].push_back(node(to, to_moment));
}

// Locks and joins are invisible, so whatever happened earlier on any thread may have been waited for.
void OrderingOracle::add_host_sequence() {
  std::map<Tick, size_t> by_time;
  for (const Operation* call : calls_) {
    by_time[call->entered] = node(call->id, issue);
    by_time[call->returned] = node(call->id, returns);
  }
  size_t previous = 0;
  for (const auto& [tick, next] : by_time) edges_[std::exchange(previous, next)].push_back(next);
}

void OrderingOracle::add_edges(const Operation& earlier, const Operation& later) {
  const auto precedes = [&](Moment moment) { edge(earlier.id, finishes, later.id, moment); };
  if (runs_in_stream(later) && share_a_queue(earlier, later)) {
    precedes(starts);
    if (host_waits(later) == Waits::for_earlier) precedes(returns);
  }
  const auto* call = later.as<EventCall>();
  if (call != nullptr && call->action == EventCall::Action::wait &&
      is_snapshot(earlier, call->event, later)) {
    precedes(starts);
  }
  if (waits_for_whole_context(later) && earlier.context == later.context) precedes(returns);
  if (const auto* sync = later.as<Sync>()) {
    if (sync->scope == SyncScope::stream && share_a_queue(earlier, later) &&
        (earlier.stream == later.stream || kinds_.at(later.stream) == StreamKind::legacy))
      precedes(returns);
    for (const EventId event : sync->events) {
      if (is_snapshot(earlier, event, later)) precedes(returns);
    }
  }
  if (const auto* run = later.as<HostFunctionRun>(); run != nullptr && run->queued == earlier.entered) {
    if (run->ended) {
      edge(later.id, issue, earlier.id, finishes);
    } else {
      edge(earlier.id, starts, later.id, issue);
    }
  }
}

bool OrderingOracle::share_a_queue(const Operation& one, const Operation& other) const {
  if (one.stream == other.stream) return true;
  const std::array kinds{kinds_.at(one.stream), kinds_.at(other.stream)};
  return one.context == other.context && std::ranges::count(kinds, StreamKind::legacy) == 1 &&
         std::ranges::count(kinds, StreamKind::non_blocking) == 0;
}

bool OrderingOracle::is_snapshot(const Operation& record, EventId event, const Operation& user) const {
  return is_record_of(record, event) && std::ranges::none_of(calls_, [&](const Operation* call) {
           return record.id < call->id && call->id < user.id && is_record_of(*call, event);
         });
}

bool OrderingOracle::ordered(OpId first, OpId second) const {
  return reaches_[node(first, runs_in_stream(trace_[first]) ? finishes : returns)]
                 [node(second, runs_in_stream(trace_[second]) ? starts : returns)] != 0;
}

bool OrderingOracle::finishes_before_return(OpId queued, OpId call) const {
  return reaches_[node(queued, finishes)][node(call, returns)] != 0;
}

}  // namespace culprit::testing
