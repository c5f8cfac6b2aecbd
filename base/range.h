#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/strong.h"

namespace culprit {

// A place in the recorded process's unified address space.
using Address = Strong<struct AddressTag, uint64_t>;
constexpr Address operator+(Address address, uint64_t bytes) { return Address{address.value + bytes}; }
constexpr uint64_t operator-(Address later, Address earlier) { return later.value - earlier.value; }

struct Range {
  Address begin;
  uint64_t size = 0;

  constexpr Address end() const { return begin + size; }
  constexpr bool contains(Address address) const { return begin <= address && address < end(); }
  constexpr bool overlaps(Range other) const { return begin < other.end() && other.begin < end(); }
  friend bool operator==(Range, Range) = default;
};

constexpr Range rounded_out(Range range, uint64_t unit) {
  const Address begin{range.begin.value / unit * unit};
  return {begin, (range.end() - begin + unit - 1) / unit * unit};
}

using Bytes = std::span<const std::byte>;

}  // namespace culprit
