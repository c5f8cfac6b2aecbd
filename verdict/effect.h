#pragma once

#include <optional>

#include "capture_format/result.h"
#include "verdict/conflict.h"

namespace culprit {

// How far the change of one local experiment travelled. The order is from harmless to harmful.
enum class Reach {
  // The changed bytes are the ones that were there.
  same_bytes,
  // The operation's output is the same.
  same_output,
  // Its output changed, and was overwritten before anything read it.
  overwritten,
  // Its output changed, and each later reader wrote the same all the same.
  unused,

  // The pass never came to it, or ended before the change had died out.
  not_run,
  // It made way for another of its group, and goes again in the next pass if that one does no harm.
  deferred,
  timed_out,
  // Running the operation again changed a later result, so something that it writes was not put back.
  disturbed,
  too_large,
  // An operation on the way gives other bytes in every run, and the change does not stand out from that.
  noise,
  // Jitter changed the output of a kernel with atomics, which may rightly come out in any order.
  reordered,
  // The same, and plain runs differ among themselves too.
  varies,
  // Its output changed, and nothing in the trace reads it.
  never_read,

  // Reader after reader changed too, until the experiment stopped following them.
  spreads,
  // Two blocks were at atomics on one word at once, and one of those is atomic only within its block.
  not_atomic,
  host_memory,
  readback,
  fault,
};

inline bool is_harmless(Reach reach) { return reach <= Reach::unused; }
inline bool is_harmful(Reach reach) { return reach >= Reach::spreads; }

struct Effect {
  Reach reach = Reach::not_run;
  // The operation at which it got that far.
  OpId at;
  // How many bytes of output changed at first.
  uint64_t bytes = 0;
  Result error;
  // The jitter that it took.
  uint64_t nanoseconds = 0;
  // Jitter changed only words that differ between plain runs too, as padding from stale shared memory does.
  bool varies_without_jitter = false;
  // Two threads of the launch that were seen to be unordered.
  std::optional<Conflict> witness;
  bool has_untried_conflicts = false;

  bool operator==(const Effect&) const = default;
};

}  // namespace culprit
