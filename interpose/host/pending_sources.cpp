#include "interpose/host/pending_sources.h"

namespace culprit {

void PendingSources::add(Source source) {
  const std::scoped_lock lock(mutex_);
  sources_.insert(source);
  empty_ = false;
}

bool PendingSources::remove(Source source) {
  std::set<Source>::node_type removed;
  const std::scoped_lock lock(mutex_);
  removed = sources_.extract(source);
  empty_ = sources_.empty();
  return !removed.empty();
}

bool PendingSources::any_in(Range range) const {
  const std::scoped_lock lock(mutex_);
  const auto first = sources_.lower_bound({range.begin});
  return first != sources_.end() && range.contains(first->begin);
}

std::set<PendingSources::Source> PendingSources::take(Range range) {
  std::set<Source> taken;
  const std::scoped_lock lock(mutex_);
  for (auto next = sources_.lower_bound({range.begin});
       next != sources_.end() && range.contains(next->begin);)
    taken.insert(sources_.extract(next++));
  empty_ = sources_.empty();
  return taken;
}

}  // namespace culprit
