#pragma once

#include <set>

#include "base/hash.h"
#include "capture_format/memory/span.h"

namespace culprit::testing {

using ByteSet = std::set<uint64_t>;

// What a span means, one byte at a time. It calls nothing of Span's, and must stay so.
inline ByteSet bytes_in(const Span& span) {
  ByteSet bytes;
  for (uint64_t address = span.range.begin.value; address < span.range.end().value; ++address) {
    if ((span.mask >> address % 64 & 1) != 0) bytes.insert(bytes.end(), address);
  }
  return bytes;
}

inline ByteSet in_both(ByteSet one, const ByteSet& other) {
  std::erase_if(one, [&](uint64_t address) { return !other.contains(address); });
  return one;
}

class Dice {
 public:
  explicit Dice(uint64_t seed) : seed_(seed) {}

  uint64_t word() { return seeded_draw(seed_, ++draws_); }
  uint64_t below(uint64_t limit) { return word() % limit; }

  // Half are solid, and some are empty. Many end on a multiple of 32, so that edges meet.
  Span span_within(Range range) {
    const uint64_t unit = below(2) == 0 ? 32 : 1;
    const uint64_t offset = below(range.size / unit) * unit;
    const uint64_t size = below((range.size - offset) / unit + 1) * unit;
    const std::array<uint64_t, 4> masks{0x5555'5555'5555'5555U << below(2),
                                        0x0f0f'0f0f'0f0f'0f0fU << below(5), uint64_t{1} << below(64), word()};
    return {{range.begin + offset, size}, below(2) == 0 ? Span::all : masks.at(below(masks.size()))};
  }

 private:
  uint64_t seed_;
  uint64_t draws_ = 0;
};

}  // namespace culprit::testing
