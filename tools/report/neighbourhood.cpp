#include "tools/report/neighbourhood.h"

#include <algorithm>
#include <ranges>

namespace culprit {
namespace {

constexpr size_t most_involved = 8;
constexpr size_t most_lanes = 6;
constexpr ptrdiff_t neighbours = 1;

OpId with_role(const Finding& finding, Role role) {
  const auto found = std::ranges::find(finding.operations, role, &Involved::role);
  return found != finding.operations.end() ? found->operation : OpId{};
}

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

bool names(const Operation& operation, Range range) {
  if (const auto* memset = operation.as<Memset>()) return memset->to.extent().overlaps(range);
  if (const auto* launch = operation.as<Launch>())
    return std::ranges::any_of(argument_words(*launch), [&](Address word) { return range.contains(word); });
  const auto* copy = operation.as<Copy>();
  return copy != nullptr && std::ranges::any_of(copy->transfers, [&](const Transfer& transfer) {
           return transfer.from.extent().overlaps(range) || transfer.to.extent().overlaps(range);
         });
}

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

std::optional<Life> life_in(const Trace& trace, const Finding& finding) {
  Life life{with_role(finding, Role::allocation)};
  for (const Fact& fact : finding.facts) {
    if (!life.made) life.made = fact.at;
  }
  if (!life.made || !trace[life.made].is<Alloc, Tensor>()) return std::nullopt;
  const auto* alloc = trace[life.made].as<Alloc>();
  const Range range = alloc != nullptr ? alloc->range : trace[life.made].as<Tensor>()->range;
  for (const Operation& operation : std::span(trace.operations).subspan(life.made.value)) {
    if (!operation.succeeded()) continue;
    const auto* free = operation.as<Free>();
    const auto* tensor = alloc == nullptr ? operation.as<Tensor>() : nullptr;
    if ((free != nullptr && free->address == range.begin) ||
        (tensor != nullptr && tensor->freed && tensor->range.begin == range.begin)) {
      life.freed = operation.id;
      break;
    }
    if (names(operation, range)) life.uses.push_back(operation.id);
  }
  return life;
}

}  // namespace culprit
