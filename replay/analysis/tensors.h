#pragma once

#include "capture_format/memory/span_map.h"
#include "replay/analysis/suspects.h"

namespace culprit {

// Finds nodes of a graph that read a tensor which was freed since an earlier launch read it. Tensors in a
// graph's private pool are rightly freed while it lives: its temporaries during the capture, and the inputs
// that torch.compile gives it before the first launch.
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

  struct Live {
    Range range;
    OpId allocated;
    bool read_by_graph = false;
  };

  void note_read(const Span& span);

  const AllocationMap& memory_;
  SuspectList& suspects_;
  std::map<Address, Live> live_;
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
