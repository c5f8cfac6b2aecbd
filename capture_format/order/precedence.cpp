#include "capture_format/order/precedence.h"

#include <algorithm>

namespace culprit {

Precedence::Precedence(std::span<const Operation> operations, Sync::Basis weakest, Sync::Basis also)
    : operations_(operations), weakest_(weakest), also_(also), nodes_(operations) {
  sequence_host();
  find_host_function_ends();
  Ordering ordering;
  for (const HostStep step : host_sequence_) {
    if (step.kind == HostStep::Kind::issue) {
      issue(ordering, at(step.operation));
    } else {
      complete(ordering, at(step.operation));
    }
  }
  holds_ = find_host_holds(operations, *this);
  for (const Operation& operation : operations) {
    if (operation.succeeded() && is_queued(operation)) find_release(operation);
  }
}

void Precedence::sequence_host() {
  std::multimap<Tick, OpId> in_call;
  const auto return_before = [&](Tick tick) {
    for (; !in_call.empty() && in_call.begin()->first <= tick; in_call.erase(in_call.begin())) {
      host_sequence_.push_back({HostStep::Kind::return_from, in_call.begin()->second});
    }
  };
  for (const Operation& operation : operations_) {
    if (!operation.succeeded()) continue;
    return_before(issued_at(operation));
    host_sequence_.push_back({HostStep::Kind::issue, operation.id});
    in_call.emplace(operation.returned, operation.id);
  }
  return_before(never);
}

void Precedence::find_host_function_ends() {
  std::unordered_map<Tick, OpId> queued;
  for (const Operation& operation : operations_) {
    if (operation.is<HostFunction>()) queued[operation.entered] = operation.id;
    const auto* run = operation.as<HostFunctionRun>();
    if (run == nullptr || !run->ended || !operation.succeeded()) continue;
    if (const auto function = queued.extract(run->queued)) nodes_[function.mapped()].end = operation.id;
  }
}

void Precedence::issue(Ordering& ordering, const Operation& operation) {
  if (const auto* sync = operation.as<Sync>();
      sync != nullptr && sync->basis > weakest_ && sync->basis != also_)
    return;
  Ordering::Issue issued = ordering.issue(operation);
  Node& node = nodes_[operation.id];
  node.awaited = std::move(issued.awaited);
  if (!is_queued(operation)) return;

  node.after = std::move(issued.after);
  node.waits = std::move(issued.new_waits);
  std::vector<OpId>& stream = streams_[operation.stream];
  if (!stream.empty()) node.previous = stream.back();
  stream.push_back(operation.id);
  if (operation.left_breadcrumb) by_breadcrumb_[operation.returned] = operation.id;
}

// A host function may itself wait for the host, so what it holds also follows what the host knew at its end.
void Precedence::find_release(const Operation& queued) {
  Node& node = nodes_[queued.id];
  node.released_at = issued_at(queued);
  const auto not_before = [&](Tick tick) { node.released_at = std::max(node.released_at, tick); };
  if (node.previous) not_before(released_at(node.previous));
  for (const Mark mark : node.waits) not_before(released_at(mark.operation));
  for (const OpId function : held_by(queued.id)) {
    if (const OpId end = end_of(function)) not_before(at(end).entered);
  }
}

std::span<const OpId> Precedence::held_by(OpId queued) const {
  const auto found = holds_.find(queued);
  return found == holds_.end() ? std::span<const OpId>{} : found->second;
}

void Precedence::complete(Ordering& ordering, const Operation& operation) {
  const Frontier& awaited = nodes_[operation.id].awaited;
  // A host function that has only started still holds the streams that wait for its own implicitly.
  Frontier passed = awaited;
  if (const auto* run = operation.as<HostFunctionRun>()) {
    for (Mark& mark : passed) {
      if (at(mark.operation).entered == run->queued) mark.operation = previous(mark.operation);
    }
  }
  ordering.complete(passed);
  for (const Mark mark : awaited) {
    for (OpId id = mark.operation; id && nodes_[id].known_complete_at == never; id = nodes_[id].previous) {
      nodes_[id].known_complete_at = operation.returned;
    }
  }
}

bool Precedence::ordered(OpId first, OpId second) const {
  const Operation& earlier = at(first);
  const Operation& later = at(second);
  const Tick done_at = is_queued(earlier) ? nodes_[first].known_complete_at : earlier.returned;
  if (!is_queued(later)) return first != second && done_at <= later.returned;
  if (done_at < nodes_[second].released_at) return true;
  if (!is_queued(earlier) || !later.succeeded()) return false;
  return earlier.stream == later.stream ? first < second
                                        : covers(*nodes_[second].after, {earlier.stream, first});
}

OpId Precedence::finished_by(Breadcrumb crumb) const {
  const auto found = by_breadcrumb_.find(crumb.returned);
  return found != by_breadcrumb_.end() && at(found->second).stream == crumb.stream ? found->second : OpId{};
}

bool has_sync_on(std::span<const Operation> operations, Sync::Basis basis) {
  return std::ranges::any_of(operations, [&](const Operation& operation) {
    return operation.is<Sync>() && operation.as<Sync>()->basis == basis;
  });
}

}  // namespace culprit
