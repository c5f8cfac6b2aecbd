#pragma once

#include <array>
#include <functional>

#include "capture_format/memory/span_map.h"
#include "replay/analysis/suspects.h"

namespace culprit {

// Finds unordered operations that touch the same bytes. Each stream remembers only its latest access of each
// kind to each byte: whatever is ordered after that one is ordered after the earlier ones too.
class RaceFinder {
 public:
  explicit RaceFinder(const Precedence& precedence) : precedence_(precedence) {}

  // Takes work in the order of issue, and gives one suspect for each earlier operation that it races with.
  std::vector<Suspect> add(const Operation& operation, std::span<const Access> accesses);

  // A new allocation has nothing to do with what its addresses held before.
  void forget(Range range);
  // The same, for the accesses of those operations alone.
  void forget_if(Range range, const std::function<bool(OpId)>& is_over);

 private:
  struct History {
    OpId last;
    // By AccessKind.
    std::array<SpanMap<OpId>, 5> latest;
  };

  void find_in(const History& history, const Operation& operation, const Access& access,
               std::map<OpId, Suspect>& found) const;

  const Precedence& precedence_;
  // Streams with work that the host does not yet know to be complete.
  // Work that a host function holds back may run after what is issued next, so it must not hide what came
  // before it, and has a history for that function's end.
  std::map<std::pair<StreamId, Tick>, History> histories_;
};

}  // namespace culprit
