#include "replay/analysis/suspects.h"

#include <algorithm>

namespace culprit {

void SuspectList::add(Suspect suspect) {
  // Which call happened to notice a changed source says nothing about the bug.
  const OpId second_site = suspect.kind == FindingKind::host_buffer_race ? OpId{}
                           : suspect.other                               ? suspect.other
                                                                         : suspect.allocation;
  SuspectGroup& group = groups_[{suspect.kind, suspect.seen, site_of(trace_[suspect.operation]),
                                 second_site ? site_of(trace_[second_site]) : Site{}}];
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
