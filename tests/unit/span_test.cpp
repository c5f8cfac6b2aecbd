// Sets and maps of bytes, against the same things kept one byte at a time.

#include "byte_oracle.h"
#include "capture_format/memory/span_map.h"
#include "checks.h"

namespace culprit::testing {
namespace {

constexpr Range window{Address{0x7f0000001000}, 320};

TEST(Span, CountsAndBoundsItsBytes) {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    const Span span = Dice(seed).span_within(window);
    const ByteSet bytes = bytes_in(span);
    ASSERT_EQ(span.bytes(), bytes.size()) << "seed " << seed;
    ASSERT_EQ(span.empty(), bytes.empty()) << "seed " << seed;
    if (bytes.empty()) continue;
    ASSERT_EQ(span.first().value, *bytes.begin()) << "seed " << seed;
    ASSERT_EQ(span.last().value, *bytes.rbegin()) << "seed " << seed;
  }
}

TEST(Span, IntersectsToTheByte) {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Dice dice(seed);
    const Span one = dice.span_within(window);
    const Span other = dice.span_within(window);
    const ByteSet expected = in_both(bytes_in(one), bytes_in(other));
    const auto common = intersection(one, other);
    ASSERT_EQ(common.has_value(), !expected.empty()) << "seed " << seed;
    ASSERT_EQ(bytes_in(common.value_or(Span{})), expected) << "seed " << seed;
  }
}

TEST(Span, KeepsItsPatternWhenMovedEitherWay) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const Span span = dice.span_within(window);
    const Address from{window.begin.value - dice.below(100)};
    const Address to{window.begin.value - 500 + dice.below(1000)};
    ByteSet expected;
    for (const uint64_t address : bytes_in(span)) expected.insert(address - from.value + to.value);
    ASSERT_EQ(bytes_in(span.moved(from, to)), expected) << "seed " << seed;
  }
}

TEST(Span, JoinedRangesCoverTheSameBytesAndDoNotTouch) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    std::vector<Range> ranges;
    ByteSet expected;
    for (uint64_t count = dice.below(6); count != 0; --count) {
      expected.merge(bytes_in({ranges.emplace_back(dice.span_within(window).range)}));
    }
    ByteSet covered;
    Address end;
    for (const Range range : joined(ranges)) {
      ASSERT_LT(std::exchange(end, range.end()), range.begin) << "seed " << seed;
      covered.merge(bytes_in({range}));
    }
    ASSERT_EQ(covered, expected) << "seed " << seed;
  }
}

using ByteMap = std::map<uint64_t, uint64_t>;

void expect_same_within(const Span& query, const SpanMap<uint64_t>& map, ByteMap expected) {
  const ByteSet asked = bytes_in(query);
  std::erase_if(expected, [&](const auto& entry) { return !asked.contains(entry.first); });
  ByteMap visited;
  Address reached;
  map.for_each(query, [&](const Span& span, uint64_t value) {
    EXPECT_FALSE(span.empty());
    EXPECT_LE(std::exchange(reached, span.range.begin), span.range.begin);
    for (const uint64_t address : bytes_in(span)) {
      ASSERT_TRUE(visited.emplace(address, value).second) << "a byte was visited twice";
    }
  });
  EXPECT_EQ(visited, expected);
  EXPECT_EQ(map.has_any(query), !expected.empty());
}

TEST(SpanMap, HoldsTheLatestValueOfEachByte) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    SpanMap<uint64_t> map;
    ByteMap oracle;
    for (int step = 0; step < 40; ++step) {
      const Span span = dice.span_within(window);
      // Few values, so that equal ones meet. Zero erases.
      const uint64_t value = dice.below(4);
      if (value == 0) {
        map.erase(span);
        for (const uint64_t address : bytes_in(span)) oracle.erase(address);
      } else {
        map.assign(span, value);
        for (const uint64_t address : bytes_in(span)) oracle[address] = value;
      }
      expect_same_within({window}, map, oracle);
      expect_same_within(dice.span_within(window), map, oracle);
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
    }
    map.erase({window});
    ASSERT_TRUE(map.empty()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace culprit::testing
