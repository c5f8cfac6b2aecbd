#pragma once

#include "capture_format/memory/access.h"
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
  // The allocation that the bytes are in, or nearest to.
  OpId allocation;
  std::vector<Span> bytes;
  // The probe saw the access outside live memory, which needs no other proof.
  bool seen = false;
  // For a race within a kernel: what racecheck says of it.
  std::vector<RacecheckAccess> hazards;

  uint64_t size() const;
  Address first_byte() const;
};

}  // namespace culprit
