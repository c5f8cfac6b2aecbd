#include "replay/model/host_holds.h"

#include <map>

namespace culprit {
namespace {

// Real overlaps are among a few threads. With no limit, a damaged trace could take quadratic memory.
constexpr size_t most_passed_at_once = 32;

struct Hold {
  // From this tick on, a call into the stream is sure to be queued behind the host function.
  Tick sure_from;
  // The last operation to pass may really have been ahead, and then so is whatever waits for it.
  bool only_in_stream = false;
};

// By the host function's end.
using Holds = std::map<OpId, Hold>;

// Of two ways in which one end holds an operation, the surer counts.
void add(Holds& holds, OpId end, Tick sure_from) {
  Hold& hold = holds.try_emplace(end, Hold{sure_from}).first->second;
  hold.sure_from = std::min(hold.sure_from, sure_from);
}

}  // namespace

HostHolds::HostHolds(std::span<const Operation> operations, const Precedence& precedence) {
  const auto at = [&](OpId id) -> const Operation& { return operations[id.value - 1]; };
  // What an operation was let past still holds those that follow it.
  std::unordered_map<OpId, Holds> passed;
  for (const Operation& operation : operations) {
    if (!operation.succeeded() || !is_queued(operation)) continue;
    Holds holds;
    const auto follow = [&](OpId earlier) {
      const bool same_stream = at(earlier).stream == operation.stream;
      if (const OpId end = precedence.end_of(earlier))
        add(holds, end, same_stream ? at(earlier).returned : operation.returned);
      const auto inherited = passed.find(earlier);
      if (inherited == passed.end()) return;
      for (const auto& [end, hold] : inherited->second) {
        if (same_stream || !hold.only_in_stream)
          add(holds, end, same_stream ? hold.sure_from : operation.returned);
      }
    };
    if (const OpId previous = precedence.previous(operation.id)) follow(previous);
    for (const Mark mark : precedence.waits(operation.id)) follow(mark.operation);

    for (const auto& [end, hold] : holds) {
      const bool may_be_ahead = operation.entered < hold.sure_from && hold.sure_from != operation.returned;
      // An operation that touches no memory can pass without harm.
      const bool may_pass = (may_be_ahead || !is_work(operation)) && holds.size() <= most_passed_at_once;
      if (may_pass && precedence.known_complete_at(operation.id) < at(end).entered) {
        passed[operation.id][end] = {hold.sure_from, may_be_ahead};
      } else {
        ends_[operation.id].push_back(end);
      }
    }
  }
}

std::span<const OpId> HostHolds::ends_before(OpId queued) const {
  const auto found = ends_.find(queued);
  return found == ends_.end() ? std::span<const OpId>{} : found->second;
}

}  // namespace culprit
