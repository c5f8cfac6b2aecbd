#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "base/range.h"
#include "capture_format/ids.h"

namespace culprit {

// The pageable sources that a copy may yet read. Every free in the process asks, whatever locks its thread
// holds, and so may the recorder's own. So nothing waits, and nothing is freed, under this lock.
class PendingSources {
 public:
  struct Source {
    Address begin;
    Tick copy;
    uint32_t transfer = 0;
    auto operator<=>(const Source&) const = default;
  };

  void add(Source source);
  // False if it has been taken.
  bool remove(Source source);

  bool empty() const { return empty_; }
  // These go by where a source begins.
  bool any_in(Range range) const;
  std::set<Source> take(Range range);

 private:
  mutable std::mutex mutex_;
  std::set<Source> sources_;
  std::atomic<bool> empty_ = true;
};

}  // namespace culprit
