#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "base/range.h"

namespace culprit {

// Where the pageable sources begin that a copy may yet read. Every free in the process asks, whatever locks
// its thread holds, so nothing that can wait is done under this one.
class PendingSources {
 public:
  void add(Address source) {
    const std::scoped_lock lock(mutex_);
    sources_.insert(source);
    empty_ = false;
  }

  void remove(Address source) {
    const std::scoped_lock lock(mutex_);
    // A copy of the same source may still be pending, so only one entry goes.
    if (const auto found = sources_.find(source); found != sources_.end()) sources_.erase(found);
    empty_ = sources_.empty();
  }

  bool empty() const { return empty_; }

  bool any_in(Range range) const {
    const std::scoped_lock lock(mutex_);
    const auto first = sources_.lower_bound(range.begin);
    return first != sources_.end() && range.contains(*first);
  }

 private:
  mutable std::mutex mutex_;
  std::multiset<Address> sources_;
  std::atomic<bool> empty_ = true;
};

}  // namespace culprit
