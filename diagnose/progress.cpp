#include "diagnose/progress.h"

#include <algorithm>
#include <ranges>

namespace culprit {
namespace {

std::vector<OpId> predecessors(const Precedence& precedence, OpId queued) {
  std::vector<OpId> found;
  if (const OpId previous = precedence.previous(queued)) found.push_back(previous);
  for (const Mark mark : precedence.waits(queued)) found.push_back(mark.operation);
  return found;
}

PerOperation<bool> find_finished(const Trace& trace, const Precedence& precedence,
                                 std::span<const Breadcrumb> also_seen) {
  std::unordered_map<StreamId, Tick> reached;
  const auto note = [&](Breadcrumb crumb) {
    reached[crumb.stream] = std::max(reached[crumb.stream], crumb.returned);
  };
  std::ranges::for_each(also_seen, note);
  for (const Operation& operation : trace.operations) std::ranges::for_each(operation.finished, note);
  PerOperation<bool> finished(trace.operations);
  for (const Operation& operation : std::views::reverse(trace.operations)) {
    if (!operation.succeeded() || !is_queued(operation)) continue;
    // The host learns of a host function at its start, but it holds its stream until its end.
    const bool proved = precedence.known_complete_at(operation.id) != Precedence::never &&
                        (!operation.is<HostFunction>() || precedence.end_of(operation.id));
    // A breadcrumb is what the GPU did, where a wait is only what the call promises.
    if (operation.left_breadcrumb) {
      finished[operation.id] = operation.returned <= reached[operation.stream];
    } else if (operation.returned <= reached[operation.stream] || proved) {
      finished[operation.id] = true;
    }
    if (!finished[operation.id]) continue;
    for (const OpId earlier : predecessors(precedence, operation.id)) finished[earlier] = true;
  }
  return finished;
}

}  // namespace

PerOperation<Progress> find_progress(const Trace& trace, const Precedence& precedence,
                                     std::span<const Breadcrumb> also_seen) {
  const PerOperation<bool> finished = find_finished(trace, precedence, also_seen);
  PerOperation<Progress> progress(trace.operations);
  // What keeps the work that follows an operation from starting.
  PerOperation<OpId> holds_up(trace.operations);
  for (const Operation& operation : trace.operations) {
    if (!operation.succeeded() || !is_queued(operation)) continue;
    const OpId id = operation.id;
    progress[id].finished = finished[id];
    if (finished[id]) continue;
    OpId& waits_for = progress[id].waits_for;
    for (const OpId earlier : predecessors(precedence, id)) {
      if (!waits_for) waits_for = holds_up[earlier];
    }
    const bool shows_its_end =
        operation.left_breadcrumb || (operation.is<HostFunction>() && !precedence.end_of(id));
    holds_up[id] = !waits_for && shows_its_end ? id : waits_for;
  }
  return progress;
}

}  // namespace culprit
