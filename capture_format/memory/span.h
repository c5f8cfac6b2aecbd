#pragma once

#include <optional>
#include <vector>

#include "capture_format/ids.h"

namespace culprit {

// A set of bytes: those of a range whose address, modulo 64, is set in a mask. A strided access of any
// length is then one span, and still exact to the byte.
struct Span {
  static constexpr uint64_t period = 64;
  static constexpr uint64_t all = UINT64_MAX;

  Range range;
  uint64_t mask = all;

  uint64_t bytes() const;
  bool empty() const { return bytes() == 0; }
  // These need a span that is not empty.
  Address first() const;
  Address last() const;

  // The same pattern of bytes, moved by as much as `to` is from `from`.
  Span moved(Address from, Address to) const;

  bool operator==(const Span&) const = default;
};

// Nothing if they share no byte.
std::optional<Span> intersection(const Span& one, const Span& other);

// Sorted, with those that touch or overlap made one.
std::vector<Range> joined(std::vector<Range> ranges);

// For ranges that `joined` gave.
bool any_contains(std::span<const Range> ranges, Address address);

}  // namespace culprit
