#include "capture_format/order/ordering.h"

#include <algorithm>

#include "base/search.h"

namespace culprit {
namespace {

bool host_waits_for(const Copy& copy) {
  if (copy.batch) return false;
  return copy.mode == CallMode::synchronous ||
         std::ranges::any_of(copy.transfers, [&](const Transfer& transfer) {
           if (transfer.from.on_host() && transfer.to.on_host()) return true;
           if (transfer.to.space == Space::pageable) return true;
           return copy.mode == CallMode::plain &&
                  (transfer.from.space == Space::pinned || transfer.to.space == Space::pinned);
         });
}

// CU_LIMIT_STACK_SIZE. This layer does not include CUDA's headers.
constexpr uint32_t stack_size_limit = 0;

bool waits_for_context(const Operation& operation) {
  if (const auto* set = operation.as<SetLimit>()) return set->limit == stack_size_limit;
  if (const auto* free = operation.as<Free>())
    return !operation.stream && free->kind != MemoryKind::pool && !free->unmaps;
  return operation.is<ContextDestroy>();
}

void raise(Frontier& frontier, Mark mark) {
  const auto place = std::ranges::lower_bound(frontier, mark.stream, {}, &Mark::stream);
  if (place == frontier.end() || place->stream != mark.stream) {
    frontier.insert(place, mark);
  } else {
    place->operation = std::max(place->operation, mark.operation);
  }
}

}  // namespace

bool covers(const Frontier& frontier, Mark mark) {
  const auto found = std::ranges::lower_bound(frontier, mark.stream, {}, &Mark::stream);
  return found != frontier.end() && found->stream == mark.stream && found->operation >= mark.operation;
}

bool waits_for_itself(const Operation& operation) {
  if (const auto* copy = operation.as<Copy>()) return host_waits_for(*copy);
  const auto* memset = operation.as<Memset>();
  return memset != nullptr &&
         (memset->mode == CallMode::synchronous || (memset->mode == CallMode::plain && memset->to.on_host()));
}

bool waits_for_earlier_work(const Operation& operation) {
  const auto* copy = operation.as<Copy>();
  return copy != nullptr && copy->mode == CallMode::plain &&
         std::ranges::any_of(copy->transfers,
                             [](const Transfer& transfer) { return transfer.from.on_host(); });
}

Ordering::Issue Ordering::issue(const Operation& operation) {
  Issue issue;
  if (!operation.succeeded()) return issue;
  if (is_queued(operation)) {
    enqueue(operation, issue);
  } else {
    issue.awaited = awaited_by(operation);
  }
  track_objects(operation);
  return issue;
}

void Ordering::enqueue(const Operation& operation, Issue& issue) {
  Lane& lane = lanes_[operation.stream];
  lane.context = operation.context;

  Frontier wanted;
  merge_implicit_waits(wanted, operation.stream);
  if (const auto* call = operation.as<EventCall>();
      call != nullptr && call->action == EventCall::Action::wait) {
    merge_event(wanted, call->event);
  }
  for (const EventId edge : operation.edges_in) merge_event(wanted, edge);
  std::ranges::copy_if(wanted, std::back_inserter(issue.new_waits), [&](Mark mark) {
    return mark.stream != operation.stream && !covers(*lane.after, mark);
  });
  if (!issue.new_waits.empty()) {
    Frontier after = issue.new_waits;
    merge(after, *lane.after);
    lane.after = std::make_shared<Frontier>(std::move(after));
  }
  issue.after = lane.after;

  const bool itself = waits_for_itself(operation);
  if (!itself && waits_for_earlier_work(operation)) merge_stream(issue.awaited, operation.stream);
  append(operation.stream, operation.id);
  if (itself) merge_stream(issue.awaited, operation.stream);
  if (operation.edge_out) merge_stream(events_[operation.edge_out] = {}, operation.stream);
}

void Ordering::track_objects(const Operation& operation) {
  if (const auto* create = operation.as<StreamCreate>()) {
    Lane& lane = lanes_[operation.stream];
    lane.kind = create->kind;
    lane.context = operation.context;
    if (create->kind == StreamKind::legacy) legacy_streams_[operation.context] = operation.stream;
  } else if (operation.is<StreamDestroy>()) {
    lanes_[operation.stream].destroyed = true;
    forget_if_done(operation.stream);
  } else if (operation.is<HostFunction>()) {
    merge_stream(queued_host_functions_[operation.entered], operation.stream);
  } else if (const auto* call = operation.as<EventCall>()) {
    if (call->action != EventCall::Action::wait) events_.erase(call->event);
    if (call->action == EventCall::Action::record) merge_stream(events_[call->event], operation.stream);
  }
}

Frontier Ordering::awaited_by(const Operation& operation) {
  if (waits_for_context(operation)) return whole_context(operation.context);
  if (const auto* sync = operation.as<Sync>()) return awaited_by(operation, *sync);
  Frontier awaited;
  if (const auto* run = operation.as<HostFunctionRun>(); run != nullptr && !run->ended) {
    if (const auto queued = queued_host_functions_.extract(run->queued)) merge(awaited, queued.mapped());
  }
  return awaited;
}

Frontier Ordering::awaited_by(const Operation& operation, const Sync& sync) const {
  if (sync.scope == SyncScope::context) return whole_context(operation.context);
  Frontier awaited;
  if (sync.scope == SyncScope::stream) {
    merge_stream(awaited, operation.stream);
    // A blocking stream's sync covers the legacy stream only through work that was queued behind it.
    if (const Lane* lane = value_at(lanes_, operation.stream);
        lane != nullptr && lane->kind == StreamKind::legacy)
      merge_implicit_waits(awaited, operation.stream);
  }
  for (const EventId event : sync.events) merge_event(awaited, event);
  return awaited;
}

void Ordering::complete(const Frontier& awaited) {
  for (const Mark mark : awaited) {
    if (known_complete(mark)) continue;
    Lane& lane = lanes_.at(mark.stream);
    lane.completed = mark.operation;
    if (lane.completed == lane.last) busy_.erase(mark.stream);
    forget_if_done(mark.stream);
  }
}

Mark Ordering::append(StreamId stream, OpId operation) {
  lanes_[stream].last = operation;
  busy_.insert(stream);
  return {stream, operation};
}

bool Ordering::known_complete(Mark mark) const {
  const auto lane = lanes_.find(mark.stream);
  return lane == lanes_.end() || mark.operation <= lane->second.completed;
}

void Ordering::merge(Frontier& into, const Frontier& from) const {
  for (const Mark mark : from) {
    if (!known_complete(mark)) raise(into, mark);
  }
}

void Ordering::merge_stream(Frontier& into, StreamId stream) const {
  const auto lane = lanes_.find(stream);
  if (lane == lanes_.end()) return;
  merge(into, *lane->second.after);
  if (lane->second.completed < lane->second.last) raise(into, {stream, lane->second.last});
}

// The legacy stream and the blocking streams of its context wait for each other.
void Ordering::merge_implicit_waits(Frontier& into, StreamId stream) const {
  const auto found = lanes_.find(stream);
  if (found == lanes_.end()) return;
  const Lane& lane = found->second;
  if (lane.kind == StreamKind::legacy) {
    for (const StreamId other : busy_) {
      const Lane& other_lane = lanes_.at(other);
      if (is_blocking(other_lane.kind) && other_lane.context == lane.context) merge_stream(into, other);
    }
  } else if (is_blocking(lane.kind)) {
    const auto legacy = legacy_streams_.find(lane.context);
    if (legacy != legacy_streams_.end()) merge_stream(into, legacy->second);
  }
}

void Ordering::merge_event(Frontier& into, EventId event) const {
  if (const auto recorded = events_.find(event); recorded != events_.end()) merge(into, recorded->second);
}

Frontier Ordering::whole_context(ContextId context) const {
  Frontier all;
  for (const StreamId stream : busy_) {
    if (lanes_.at(stream).context == context) merge_stream(all, stream);
  }
  return all;
}

void Ordering::forget_if_done(StreamId stream) {
  if (lanes_.at(stream).destroyed && !busy_.contains(stream)) lanes_.erase(stream);
}

}  // namespace culprit
