#pragma once

#include <array>

#include "capture_format/memory/span_map.h"
#include "replay/analysis/suspects.h"

namespace culprit {

// Finds unordered operations that touch the same bytes. Each stream remembers only its latest access of each
// kind to each byte: whatever is ordered after that one is ordered after the earlier ones too.
class RaceFinder {
 public:
  explicit RaceFinder(const Model& model) : model_(model) {}

  // Takes work in the order of issue, and gives one suspect for each earlier operation that it races with.
  std::vector<Suspect> add(const Operation& operation, std::span<const Access> accesses);

  // A new allocation has nothing to do with what its addresses held before.
  void forget(Range range);

 private:
  struct History {
    OpId last;
    // By AccessKind.
    std::array<SpanMap<OpId>, 5> latest;
  };

  void find_in(const History& history, const Operation& operation, const Access& access,
               std::map<OpId, Suspect>& found) const;

  const Model& model_;
  // Streams with work that the host does not yet know to be complete.
  // Work that a host function holds back may run after what is issued next, so it must not hide what came
  // before it, and has a history for that function's end.
  std::map<std::pair<StreamId, Tick>, History> histories_;
};

}  // namespace culprit
