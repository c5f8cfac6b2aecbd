#pragma once

#include <map>
#include <span>
#include <vector>

#include "capture_format/operation.h"

namespace culprit {

struct Allocation {
  OpId made_by;
  // None while it is live.
  OpId freed_by;
  MemoryKind kind{};
  Range range;
  ContextId context;
};

// Which allocation last held each address, as the host issues operations.
class AllocationMap {
 public:
  // Takes operations in the order of issue.
  void apply(const Operation& operation);

  // Live or freed; null if no allocation ever held the address. Valid until the next `apply`.
  const Allocation* last_at(Address address) const;
  std::vector<const Allocation*> last_within(Range range) const;

  // The live allocation with a byte closest to the address; null if none is live.
  const Allocation* nearest_live(Address address) const;

  // In the order of `made_by`.
  const std::vector<Allocation>& all() const { return allocations_; }

 private:
  struct Piece {
    Address end;
    size_t allocation = 0;
  };

  void split_at(Address address);

  std::vector<Allocation> allocations_;
  // Disjoint, by start.
  std::map<Address, Piece> pieces_;
};

}  // namespace culprit
