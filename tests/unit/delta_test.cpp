// A delta against a plain map of bytes, under seeded changes.

#include "replay/engine/experiments/delta.h"

#include <random>

#include "checks.h"

namespace culprit::testing {
namespace {

constexpr uint64_t memory_bytes = 3 << 12;

// Memory from address zero.
class FlatLab : public Lab {
 public:
  std::vector<std::byte> read(Range range) override {
    const auto part = std::span(memory).subspan(range.begin.value, range.size);
    return {part.begin(), part.end()};
  }
  void write(Address address, Bytes bytes) override { std::ranges::copy(bytes, &memory.at(address.value)); }
  bool watch(std::span<const Range>) override { return false; }
  void step(probe::OutputStep) override {}
  Comparison comparison() override { return {}; }
  bool wait(std::chrono::nanoseconds) override { return true; }

  std::vector<std::byte> memory = std::vector<std::byte>(memory_bytes);
};

bool holds(const Span& span, uint64_t address) {
  return span.range.contains(Address{address}) && (span.mask >> address % 64 & 1) != 0;
}

TEST(Delta, AgreesWithAMapOfBytes) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    std::mt19937_64 random(seed);
    const auto random_span = [&] {
      return Span{{Address{random() % (memory_bytes / 2)}, 1 + random() % (memory_bytes / 2)},
                  random() % 2 == 0 ? Span::all : random()};
    };
    Delta delta;
    std::map<uint64_t, std::byte> expected;
    for (int change = 0; change < 9; ++change) {
      const Span span = random_span();
      if (change % 3 == 0) {
        std::vector<std::byte> changed(span.range.size);
        for (uint64_t address = span.range.begin.value; std::byte& value : changed) {
          if (value = static_cast<std::byte>(random() % 3); value != std::byte{0}) expected[address] = value;
          ++address;
        }
        delta.add_differences(span.range.begin, changed, std::vector<std::byte>(changed.size()));
      } else if (change % 3 == 1) {
        const Address to = random_span().range.begin;
        for (const auto [address, value] : std::map(expected)) {
          if (holds(span, address)) expected[to.value + address - span.range.begin.value] = value;
        }
        delta.add_moved(Delta(delta), span, to);
      } else {
        const bool overlaps =
            std::erase_if(expected, [&](const auto& entry) { return holds(span, entry.first); }) != 0;
        ASSERT_EQ(delta.overlaps(span), overlaps);
        seed % 2 == 0 ? delta.erase(span) : delta.erase(Delta::filled({&span, 1}, 0));
      }
    }

    FlatLab lab;
    std::vector<std::byte> wanted = lab.memory;
    for (const auto [address, value] : expected) wanted[address] = value;
    delta.write(lab);
    ASSERT_TRUE(lab.memory == wanted) << "seed " << seed;
    ASSERT_EQ(delta.bytes(), expected.size());
    delta.erase_equal(delta.current(lab));
    ASSERT_TRUE(delta.empty());
  }
}

}  // namespace
}  // namespace culprit::testing
