#pragma once

#include <map>

#include "capture_format/operation.h"

namespace culprit {

// The few things that cannot come back at their recorded address: module globals, and memory that the
// program registered, which lies in its own heap.
class Relocations {
 public:
  // Replaces any that it overlaps.
  void add(Range recorded, Address actual);
  void remove(Range recorded);

  // Any other address stays as it is.
  Address operator()(Address recorded) const;
  std::vector<std::byte> arguments_of(const Launch& launch) const;

 private:
  struct Move {
    Address end;
    Address actual;
  };
  std::map<Address, Move> moves_;
};

}  // namespace culprit
