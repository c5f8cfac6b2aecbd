#pragma once

#include "capture_format/memory/access.h"
#include "verdict/conflict.h"
#include "verdict/finding.h"

namespace culprit {

// One side of a hazard that racecheck calls an error.
struct RacecheckAccess {
  bool write = false;
  uint64_t offset = 0;
  // "join.cu:131", or empty where the code has no line tables.
  std::string line;
  bool operator==(const RacecheckAccess&) const = default;
};

// One place in the trace where something may be wrong.
struct Suspect {
  FindingKind kind{};
  // The access, the second of a race, the copy whose source changed, or the launch that races with itself.
  OpId operation;
  AccessKind access{};
  // The first of a race, the free, the carrier of a wild pointer, or the call that saw a source changed.
  OpId other;
  AccessKind other_access{};
  // The block or allocation that the bytes are in, or that the access has left.
  OpId allocation;
  std::vector<Span> bytes;
  // The probe saw the access outside live memory, which needs no other proof.
  bool seen = false;
  // For a race within a kernel: what racecheck says of it.
  std::vector<RacecheckAccess> hazards;
  // Or the two threads that were seen to be unordered.
  std::optional<Conflict> witness;
  // The bytes are not the operation's own, which counts only if an experiment shows harm.
  bool is_trespass = false;
  // The other block or allocation that has them; for a race, the one that has them by its second operation.
  OpId neighbour;
  // For such a race, the free of the first block.
  OpId release;
  // For a trespass that writes: the first rightful reader of what it wrote, and the bytes that this reads.
  OpId victim;
  std::vector<Span> spoilt_bytes;
  // For a race in one stream: the second is a chained launch, and touches the bytes before its dependency
  // wait.
  bool is_before_wait = false;

  uint64_t size() const;
  Address first_byte() const;
};

}  // namespace culprit
