#include "capture_format/order/host_holds.h"

#include <algorithm>
#include <map>
#include <utility>

#include "capture_format/order/precedence.h"

namespace culprit {
namespace {

// Real overlaps are among a few threads. With no limit, a damaged trace could take quadratic memory.
constexpr size_t most_passed_at_once = 32;

struct Hold {
  // A call that follows this stream, and enters after this tick, is sure to be behind the host function.
  StreamId stream;
  Tick sure_from;
  // The last operation to pass may really have been ahead, and then so is whatever waits only for it.
  bool may_be_ahead = false;
};

// By host function.
using Holds = std::map<OpId, Hold>;

// Follows only direct edges, since each of them may or may not have been an overlap.
class HoldFinder {
 public:
  HoldFinder(std::span<const Operation> operations, const Precedence& precedence)
      : operations_(operations), precedence_(precedence) {}

  void take(const Operation& operation) {
    if (const auto* create = operation.as<StreamCreate>()) kinds_[operation.stream] = create->kind;
    if (is_queued(operation)) {
      Holds holds;
      for (const OpId earlier : leaders_of(operation)) follow(at(earlier), operation, holds);
      settle(operation, holds);
      remember(operation);
    }
    if (const auto* call = operation.as<EventCall>();
        call != nullptr && call->action != EventCall::Action::wait)
      records_[call->event] = call->action == EventCall::Action::record ? operation.id : OpId{};
  }

  HostHolds finish() && { return std::move(held_); }

 private:
  // What a context's legacy stream and its blocking streams may have to wait for in each other.
  struct ImplicitLeaders {
    OpId last_legacy;
    std::vector<OpId> blocking_since;
  };

  const Operation& at(OpId id) const { return operations_[position_in(operations_, id)]; }

  Tick ended_at(OpId function) const {
    const OpId end = precedence_.end_of(function);
    return end ? at(end).entered : Precedence::never;
  }

  StreamKind kind_of(StreamId stream) const {
    const auto found = kinds_.find(stream);
    return found != kinds_.end() ? found->second : StreamKind::non_blocking;
  }

  // Whether a call into one follows all that is queued in the other.
  bool are_tied(StreamId one, StreamId other) const {
    return one == other || (kind_of(one) == StreamKind::legacy && is_blocking(kind_of(other))) ||
           (kind_of(other) == StreamKind::legacy && is_blocking(kind_of(one)));
  }

  std::vector<OpId> leaders_of(const Operation& operation) {
    ImplicitLeaders& implicit = implicit_[operation.context];
    std::vector<OpId> leaders;
    if (kind_of(operation.stream) == StreamKind::legacy) leaders = std::exchange(implicit.blocking_since, {});
    if (is_blocking(kind_of(operation.stream))) leaders.push_back(implicit.last_legacy);
    leaders.push_back(precedence_.previous(operation.id));
    if (const auto* call = operation.as<EventCall>();
        call != nullptr && call->action == EventCall::Action::wait)
      leaders.push_back(records_[call->event]);
    for (const EventId edge : operation.edges_in) leaders.push_back(records_[edge]);
    std::erase(leaders, OpId{});
    return leaders;
  }

  void follow(const Operation& earlier, const Operation& operation, Holds& holds) const {
    // Of two ways in which a function holds an operation, the surer counts.
    const auto add = [&](OpId function, StreamId stream, Tick sure_from) {
      if (ended_at(function) < operation.entered) return;
      Hold& hold = holds.try_emplace(function, Hold{stream, sure_from}).first->second;
      if (sure_from < hold.sure_from) hold = {stream, sure_from};
    };
    const Operation& link = are_tied(earlier.stream, operation.stream) ? earlier : operation;
    if (earlier.is<HostFunction>()) add(earlier.id, link.stream, link.returned);
    const auto inherited = passed_.find(earlier.id);
    if (inherited == passed_.end()) return;
    for (const auto& [function, hold] : inherited->second) {
      if (are_tied(hold.stream, operation.stream)) add(function, hold.stream, hold.sure_from);
      if (!hold.may_be_ahead) add(function, link.stream, link.returned);
    }
  }

  void settle(const Operation& operation, const Holds& holds) {
    for (const auto& [function, hold] : holds) {
      const bool may_be_ahead = operation.entered < hold.sure_from && hold.sure_from != operation.returned;
      // An operation that touches no memory can pass without harm.
      const bool may_pass = (may_be_ahead || !is_work(operation)) && holds.size() <= most_passed_at_once;
      if (may_pass && precedence_.known_complete_at(operation.id) < ended_at(function)) {
        passed_[operation.id][function] = {hold.stream, hold.sure_from, may_be_ahead};
      } else {
        held_[operation.id].push_back(function);
      }
    }
  }

  void remember(const Operation& operation) {
    if (operation.edge_out) records_[operation.edge_out] = operation.id;
    ImplicitLeaders& implicit = implicit_[operation.context];
    if (kind_of(operation.stream) == StreamKind::legacy) implicit.last_legacy = operation.id;
    if (is_blocking(kind_of(operation.stream)) &&
        (operation.is<HostFunction>() || passed_.contains(operation.id)))
      implicit.blocking_since.push_back(operation.id);
  }

  std::span<const Operation> operations_;
  const Precedence& precedence_;
  std::unordered_map<StreamId, StreamKind> kinds_;
  std::unordered_map<ContextId, ImplicitLeaders> implicit_;
  std::unordered_map<EventId, OpId> records_;
  // What an operation was let past still holds those that follow it.
  std::unordered_map<OpId, Holds> passed_;
  HostHolds held_;
};

}  // namespace

HostHolds find_host_holds(std::span<const Operation> operations, const Precedence& precedence) {
  if (std::ranges::none_of(operations, &Operation::is<HostFunction>)) return {};
  HoldFinder finder(operations, precedence);
  for (const Operation& operation : operations) {
    if (operation.succeeded()) finder.take(operation);
  }
  return std::move(finder).finish();
}

}  // namespace culprit
