#include "diagnose/blame.h"

#include <algorithm>
#include <ranges>

#include "base/search.h"
#include "capture_format/order/precedence.h"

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

void find_candidates(const Trace& trace, const Precedence& precedence, Blame& blame) {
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

void rank(const Trace& trace, const Precedence& precedence, Blame& blame) {
  PointerCheck pointers(trace, precedence, trace[blame.surfaced].returned);
  for (Candidate& candidate : blame.candidates) candidate.pointer = pointers.worst_of(candidate.operation);
  // The driver checks the addresses of a copy or memset before it runs, so those seldom fault.
  std::ranges::stable_sort(blame.candidates, {}, [&](const Candidate& candidate) {
    return std::pair(candidate.pointer.kind, trace[candidate.operation].is<Copy, Memset>());
  });
}

// A kernel that was injected behind unfinished work had not started, and so did not cause the fault.
OpId find_injection(const Trace& trace, const Blame& blame) {
  const Operation& surfaced = trace[blame.surfaced];
  if (surfaced.injected.effect == Injection::Effect::sticky) return surfaced.id;
  for (const Operation& operation : trace.operations) {
    if (operation.injected.effect != Injection::Effect::fault || operation.entered > surfaced.returned)
      continue;
    const auto is_ahead = [&](const Candidate& candidate) {
      return candidate.operation < operation.id && trace[candidate.operation].stream == operation.stream;
    };
    const bool is_queued_work = operation.succeeded() && (is_work(operation) || operation.is<GraphLaunch>());
    if (is_queued_work ? contains(blame.candidates, operation.id, &Candidate::operation)
                       : std::ranges::none_of(blame.candidates, is_ahead)) {
      return operation.id;
    }
  }
  return {};
}

// With nothing else in flight, a call waited for its own fault, as under CUDA_LAUNCH_BLOCKING. Of those that
// were waiting, any may have returned first.
void add_blocking_calls(const Trace& trace, Blame& blame) {
  for (const Operation& operation : trace.operations) {
    if (is_fatal(operation) && (is_work(operation) || operation.is<GraphLaunch>()) &&
        operation.entered < trace[blame.surfaced].returned) {
      blame.candidates.push_back({operation.id});
    }
  }
}

}  // namespace

std::optional<Blame> assign_blame(const Trace& trace) {
  const Operation* surfaced = trace.first_fatal_error();
  if (surfaced == nullptr) return std::nullopt;
  Blame blame{surfaced->id};
  const Precedence precedence(trace.operations);
  find_candidates(trace, precedence, blame);
  if (blame.candidates.empty()) add_blocking_calls(trace, blame);
  rank(trace, precedence, blame);
  blame.injected = find_injection(trace, blame);
  for (const Operation& operation : trace.operations) {
    // A dead context also refuses allocations.
    const bool is_echo =
        is_fatal(operation) ||
        (operation.result == out_of_memory && operation.context == surfaced->context && !operation.injected);
    if (is_echo && operation.returned > surfaced->returned) blame.echoes.push_back(operation.id);
  }
  return blame;
}

}  // namespace culprit
