#pragma once

#include "base/enum_names.h"
#include "capture_format/memory/span.h"
#include "verdict/conflict.h"

namespace culprit {

// A local experiment asks whether one operation, from the same state, gives other bytes under a change. It
// follows what changed through the later operations, and leaves the pass as it found it.
struct Experiment {
  enum class Change {
    // `bytes` are as they were before `other` wrote them.
    earlier_bytes,
    // `bytes` are as `other` will write them.
    later_bytes,
    // After the operation, `bytes` hold what `other` wrote there, and not what it wrote itself.
    other_write,
    // `bytes` are as they were before `other`, whatever has written them since.
    undone_writes,
    // `bytes` hold `poison`. Poison that is only copied about is padding, and does not count.
    unwritten,
    // `bytes` hold `poison`, which counts wherever it goes.
    freed,
    // The copy sends what its host source held later; or `poison`, if there is one, in the bytes that
    // changed.
    late_source,
    // The launch's warps sleep at shared-memory accesses; only at the code `offsets`, if there are any.
    jitter,
    // Two of its threads that conflict go in one order and then in the other. `conflict` is tried first.
    thread_order,
  };

  OpId at;
  Change change{};
  OpId other;
  std::vector<Span> bytes;
  uint8_t poison = 0;
  std::vector<uint64_t> offsets;
  // Experiments with the same number ask the same question, so one that does harm ends the others.
  uint64_t group = 0;
  std::optional<Conflict> conflict;

  // Whether it changes the timing of the launch's threads, and no byte.
  bool is_timing() const { return change >= Change::jitter; }
  // Whether it takes bytes from `other`.
  bool takes_bytes() const { return change <= Change::undone_writes; }
  bool operator==(const Experiment&) const = default;
};
constexpr auto names_of(Experiment::Change) {
  return names("earlier-bytes", "later-bytes", "other-write", "undone-writes", "unwritten", "freed",
               "late-source", "jitter", "thread-order");
}

// The first is not a number as a float, and -1 or a wild index as an integer. The second is large and
// positive, which a maximum or a comparison needs.
constexpr std::array<uint8_t, 2> poisons{0xff, 0x7b};

// How a launch's warps are to sleep. With no nanoseconds they do not.
struct Sleep {
  uint64_t nanoseconds = 0;
  uint64_t seed = 0;
  std::span<const uint64_t> offsets;
};

// All that a search for a race within a kernel tries. The longest come first, since they show one most
// reliably. Which warps sleep is drawn from the seed, and one draw may keep a pair in its usual order.
inline std::vector<Sleep> sleeps_at(std::span<const uint64_t> offsets) {
  std::vector<Sleep> sleeps;
  for (const uint64_t nanoseconds : {1'000'000U, 100'000U, 10'000U, 1'000U}) {
    for (int draw = 0; draw < 2; ++draw) sleeps.push_back({nanoseconds, sleeps.size() + 1, offsets});
  }
  return sleeps;
}

}  // namespace culprit
