#include "diagnose/blame.h"

#include <algorithm>
#include <ranges>

#include "capture_format/allocations.h"
#include "capture_format/precedence.h"

namespace culprit {
namespace {

std::vector<OpId> predecessors(const Precedence& precedence, OpId queued) {
  std::vector<OpId> found;
  if (const OpId previous = precedence.previous(queued)) found.push_back(previous);
  for (const Mark mark : precedence.waits(queued)) found.push_back(mark.operation);
  return found;
}

PerOperation<bool> find_finished(const Trace& trace, const Precedence& precedence) {
  std::unordered_map<StreamId, Tick> reached;
  for (const Operation& operation : trace.operations) {
    for (const Breadcrumb crumb : operation.finished) {
      reached[crumb.stream] = std::max(reached[crumb.stream], crumb.returned);
    }
  }
  PerOperation<bool> finished(trace.operations.size());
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

void find_candidates(const Trace& trace, Blame& blame) {
  const Precedence precedence(trace.operations);
  const PerOperation<bool> finished = find_finished(trace, precedence);
  // Whether what follows the operation can have started.
  PerOperation<bool> passable(trace.operations.size());
  for (const Operation& operation : trace.operations) {
    if (!operation.succeeded() || !is_queued(operation)) continue;
    const OpId id = operation.id;
    const bool could_start = std::ranges::all_of(predecessors(precedence, id),
                                                 [&](OpId earlier) -> bool { return passable[earlier]; });
    const bool shows_its_end =
        operation.left_breadcrumb || (operation.is<HostFunction>() && !precedence.end_of(id));
    passable[id] = finished[id] || (could_start && !shows_its_end);
    if (finished[id] || !is_work(operation) || operation.entered > trace[blame.surfaced].returned) continue;
    if (could_start) {
      // Breadcrumbs cannot go inside a graph, so it is a candidate as a whole.
      const OpId whole = operation.in_graph ? operation.in_graph : id;
      if (blame.candidates.empty() || blame.candidates.back().operation != whole) {
        blame.candidates.push_back({whole});
      }
    } else {
      ++blame.waiting;
    }
  }
}

std::string stale_pointer(const AllocationMap& memory, const Launch& launch) {
  for (const Address word : argument_words(launch)) {
    const Allocation* allocation = memory.last_at(word);
    if (allocation != nullptr && allocation->freed_by) {
      return std::format("its argument {:#x} points into allocation #{}, which #{} had freed", word,
                         allocation->made_by, allocation->freed_by);
    }
  }
  return {};
}

void rank(const Trace& trace, std::vector<Candidate>& candidates) {
  AllocationMap memory;
  auto next = trace.operations.begin();
  for (Candidate& candidate : candidates) {
    for (; next->id < candidate.operation; ++next) memory.apply(*next);
    if (const auto* launch = next->as<Launch>()) candidate.reason = stale_pointer(memory, *launch);
  }
  // The driver checks the addresses of a copy or memset before it runs, so those seldom fault.
  std::ranges::stable_sort(candidates, {}, [&](const Candidate& candidate) {
    return std::pair(candidate.reason.empty(), trace[candidate.operation].is<Copy, Memset>());
  });
}

}  // namespace

std::optional<Blame> assign_blame(const Trace& trace) {
  const Operation* surfaced = trace.first_fatal_error();
  if (surfaced == nullptr) return std::nullopt;
  Blame blame{surfaced->id};
  find_candidates(trace, blame);
  // With nothing else in flight it waited for its own fault, as under CUDA_LAUNCH_BLOCKING.
  if (blame.candidates.empty() && (is_work(*surfaced) || surfaced->is<GraphLaunch>()))
    blame.candidates.push_back({surfaced->id});
  rank(trace, blame.candidates);
  for (const Operation& operation : trace.operations) {
    if (is_fatal(operation.result) && operation.id != surfaced->id) blame.echoes.push_back(operation.id);
  }
  return blame;
}

}  // namespace culprit
