#include "diagnose/blame.h"

#include <algorithm>

#include "base/search.h"
#include "diagnose/progress.h"

namespace culprit {
namespace {

void find_candidates(const Trace& trace, const Precedence& precedence, Blame& blame) {
  const PerOperation<Progress> progress = find_progress(trace, precedence);
  for (const Operation& operation : trace.operations) {
    const OpId id = operation.id;
    if (!operation.succeeded() || !is_work(operation) || progress[id].finished ||
        operation.entered > trace[blame.surfaced].returned) {
      continue;
    }
    if (!progress[id].waits_for) {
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
    const Operation& work = trace[candidate.operation];
    return std::pair(candidate.pointer.kind, work.is<Copy, Memset>() && !is_opaque(work));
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
