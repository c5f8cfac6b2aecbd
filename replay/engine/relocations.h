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
  // A copy of the bytes, with each aligned word that points at something moved.
  std::vector<std::byte> pointers_in(Bytes bytes) const;

 private:
  struct Move {
    Address end;
    Address actual;
  };
  std::map<Address, Move> moves_;
};

}  // namespace culprit
