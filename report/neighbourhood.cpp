#include "report/neighbourhood.h"

#include <algorithm>
#include <ranges>

namespace culprit {
namespace {

constexpr size_t most_involved = 8;
constexpr size_t most_lanes = 6;
constexpr ptrdiff_t neighbours = 1;

std::optional<Edge> missing_wait_in(const Finding& finding) {
  const Edge pair{with_role(finding, Role::first), with_role(finding, Role::second)};
  if (pair.from && pair.to) return pair;
  // A free that was issued first is mended by moving it, not by a wait.
  const Edge use{with_role(finding, Role::access), with_role(finding, Role::free)};
  return use.from && use.from < use.to ? std::optional(use) : std::nullopt;
}

class Gatherer {
 public:
  Gatherer(const Trace& trace, const Precedence& precedence) : trace_(trace), precedence_(precedence) {}

  void add(OpId id) {
    near_.operations.insert(id);
    lanes_.insert(lane_of(trace_[id]));
  }

  void surround(OpId id) {
    const auto stream = precedence_.streams().find(lane_of(trace_[id]));
    if (stream == precedence_.streams().end()) return;
    const std::vector<OpId>& queue = stream->second;
    const auto place = std::ranges::lower_bound(queue, id);
    const auto first = place - std::min(neighbours, place - queue.begin());
    const auto last = place + std::min(neighbours + 1, queue.end() - place);
    near_.operations.insert(first, last);
    add_first(std::span(queue.begin(), place) | std::views::reverse,
              [&](OpId earlier) { return !precedence_.waits(earlier).empty(); });

    // The host's last wait before it, and its first wait for it.
    const auto ids = std::views::transform(&Operation::id);
    const std::span all(trace_.operations);
    add_first(all.first(id.value - 1) | std::views::reverse | ids,
              [&](OpId call) { return !precedence_.awaited(call).empty(); });
    add_first(all.subspan(id.value) | ids,
              [&](OpId call) { return covers(precedence_.awaited(call), {stream->first, id}); });
  }

  Neighbourhood finish() && {
    for (const OpId waiter : std::set(near_.operations)) {
      for (const Frontier* frontier : {&precedence_.waits(waiter), &precedence_.awaited(waiter)}) {
        for (const Mark mark : *frontier) add_wait(mark.operation, waiter);
      }
    }
    return std::move(near_);
  }

 private:
  void add_first(auto&& ids, const auto& is_wanted) {
    if (const auto found = std::ranges::find_if(ids, is_wanted); found != ids.end()) add(*found);
  }

  // A sync of the whole context would bring in every stream, so only a stream's wait adds a lane.
  void add_wait(OpId leader, OpId waiter) {
    const StreamId lane = lane_of(trace_[leader]);
    if (lane == lane_of(trace_[waiter])) return;
    if (!lanes_.contains(lane) && (!is_queued(trace_[waiter]) || lanes_.size() >= most_lanes)) return;
    add(leader);
    near_.waits.insert({leader, waiter});
  }

  const Trace& trace_;
  const Precedence& precedence_;
  Neighbourhood near_;
  std::set<StreamId> lanes_;
};

}  // namespace

Neighbourhood neighbourhood_of(const Trace& trace, const Precedence& precedence, const Finding& finding) {
  Gatherer gatherer(trace, precedence);
  for (const Involved& involved : finding.operations | std::views::take(most_involved)) {
    if (involved.role != Role::echo) gatherer.add(involved.operation);
    if (is_essential(involved.role)) gatherer.surround(involved.operation);
  }
  std::optional<Edge> missing = missing_wait_in(finding);
  for (const OpId id : missing ? std::vector{missing->from, missing->to} : std::vector<OpId>{})
    gatherer.add(id);
  Neighbourhood near = std::move(gatherer).finish();
  near.missing_wait = missing;
  return near;
}

}  // namespace culprit
