#pragma once

#include <mutex>
#include <set>
#include <utility>

#include "capture_format/ids.h"

namespace culprit {

// Which threads have been told that an event or a stream was not ready.
template <class Id>
class Polls {
 public:
  void not_ready(Id id, ThreadId thread) {
    const std::scoped_lock lock(mutex_);
    told_.emplace(id, thread);
  }

  bool was_not_ready(Id id, ThreadId thread) {
    const std::scoped_lock lock(mutex_);
    return told_.contains({id, thread});
  }

  // Once it stands for other work, or is gone.
  void forget(Id id) {
    const std::scoped_lock lock(mutex_);
    auto entry = told_.lower_bound({id, ThreadId{}});
    while (entry != told_.end() && entry->first == id) entry = told_.erase(entry);
  }

  void forget(Id id, ThreadId thread) {
    const std::scoped_lock lock(mutex_);
    told_.erase({id, thread});
  }

 private:
  std::mutex mutex_;
  std::set<std::pair<Id, ThreadId>> told_;
};

}  // namespace culprit
