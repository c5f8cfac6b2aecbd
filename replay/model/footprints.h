#pragma once

#include "capture_format/memory/access.h"
#include "replay/model/model.h"

namespace culprit {

// A launch touched memory that none of its pointers leads to, on leaving some that one does.
struct Jump {
  Range into;
  Address from;
  bool operator==(const Jump&) const = default;
};

// What one launch touched.
struct Footprint {
  std::vector<Access> accesses;
  bool uses_shared_memory = false;
  // Atomics or traffic between blocks: what it writes may depend on how its threads were scheduled.
  bool may_vary = false;
  bool partly_blind = false;
  // From a pass of their own.
  std::vector<Jump> jumps;
  bool operator==(const Footprint&) const = default;
};

// The height of a region that is about to be taken row by row. Throws CannotTell if that is too many.
uint64_t rows_to_walk(const Region& region, OpId user);

// The result of one instrumented replay in the order of issue.
struct Footprints {
  // Why the Sanitizer API was not used; empty if it was.
  std::string without_sanitizer;
  // Indexed by operation id.
  std::vector<Footprint> launches;

  // The launch that ended the run with a fault, and what it touched outside the recorded memory.
  Result fault;
  OpId faulted;
  std::vector<Access> foreign;
  // Nothing issued after this was measured.
  OpId last_measured;

  // The run's own readbacks, which tell for how long it was faithful.
  std::vector<std::optional<Hash>> readbacks;

  bool has(OpId operation) const { return operation <= last_measured && operation != faulted; }
  const Footprint& of(OpId launch) const { return launches[launch.value]; }
  // Those measured for a launch, and those that a copy or memset names.
  std::vector<Access> accesses_of(const Model& model, const Operation& operation) const;

  bool operator==(const Footprints&) const = default;
};

}  // namespace culprit
