#include "replay/analysis/suspects.h"

#include <algorithm>

namespace culprit {

void SuspectList::add(Suspect suspect) {
  OpId first_site = suspect.operation;
  OpId second_site = suspect.other ? suspect.other : suspect.allocation;
  const bool is_in_block = suspect.allocation && trace_[suspect.allocation].is<Block>();
  // Which call happened to notice a changed source says nothing about the bug, and one kernel's wrong index
  // leaves every tensor that it is given.
  if (suspect.kind == FindingKind::host_buffer_race ||
      (suspect.kind == FindingKind::out_of_bounds && is_in_block))
    second_site = {};
  // Every node that was captured with a block is stale for the same reason.
  if (suspect.kind == FindingKind::use_after_free && suspect.is_trespass &&
      trace_[suspect.operation].in_graph)
    first_site = {};
  const auto site = [&](OpId id) { return id ? site_of(trace_[id]) : Site{}; };
  SuspectGroup& group = groups_[{suspect.kind, suspect.seen, site(first_site), site(second_site)}];
  group.instances.push_back(std::move(suspect));
}

std::vector<SuspectGroup> SuspectList::groups() && {
  std::vector<SuspectGroup> all;
  all.reserve(groups_.size());
  for (auto& [key, group] : groups_) all.push_back(std::move(group));
  std::ranges::stable_sort(all, {}, [](const SuspectGroup& group) {
    const Suspect& first = group.instances.front();
    return std::pair(first.operation, ~first.other.value);
  });
  return all;
}

}  // namespace culprit
