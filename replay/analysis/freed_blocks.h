#pragma once

#include <set>

#include "replay/analysis/trespasses.h"
#include "replay/model/provenance.h"

// Uses of a block after its pool has taken it back.

namespace culprit {

// For a graph's node whose pointers are to blocks that have been freed since its capture, whoever has those
// bytes now. Gives whether it touches any.
bool find_stale_pointers(const Model& model, const Operation& node, std::span<const Access> accesses,
                         Trespasses& found);

// For visits to freed blocks that have no new owner.
void find_uses_of_freed_blocks(const Model& model, const Operation& operation, std::span<const Visit> visits,
                               Trespasses& found);

// A private pool frees blocks under its graphs by design, and a trace with rounded tensors does not say which
// pools are private. There, a node must read a tensor that was live when an earlier launch read it, and that
// nothing has written or taken since its free.
class GraphInputFinder {
 public:
  explicit GraphInputFinder(const Model& model);

  // Takes operations in the order of issue.
  void add(const Operation& operation, std::span<const Access> accesses, Trespasses& found);

 private:
  const Model& model_;
  bool has_any_;
  std::set<const Allocation*> read_by_graph_;
  SpanMap<const Allocation*> stale_;
};

// Says whose the bytes of a race are, and whether their block changed hands between its two operations.
Suspect with_owners(const MemoryTimeline& memory, Suspect race);

}  // namespace culprit
