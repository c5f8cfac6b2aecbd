#pragma once

#include "replay/analysis/span_map.h"
#include "replay/analysis/suspects.h"

namespace culprit {

// Finds nodes of a graph that read a freed tensor. A graph's own temporaries are freed too, during its
// capture, but the graph writes those before it reads them.
class FreedTensorFinder {
 public:
  FreedTensorFinder(const AllocationMap& memory, SuspectList& suspects)
      : memory_(memory), suspects_(suspects) {}

  // Takes operations in the order of issue.
  void add(const Operation& operation, std::span<const Access> accesses);

 private:
  struct Freed {
    OpId allocated;
    OpId freed;
    auto operator<=>(const Freed&) const = default;
  };

  const AllocationMap& memory_;
  SuspectList& suspects_;
  std::unordered_map<Address, OpId> live_;
  // Bytes that nothing has written or allocated since their tensor was freed.
  SpanMap<Freed> stale_;
};

struct TensorReuse {
  OpId allocated;
  OpId freed;
  OpId reused;
};

// If the address was one tensor's at `first` and another's at `second`.
std::optional<TensorReuse> tensor_reuse(const Trace& trace, Address address, OpId first, OpId second);

}  // namespace culprit
