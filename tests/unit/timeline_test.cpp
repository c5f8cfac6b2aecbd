// The timeline of memory, against a byte-by-byte account of the same changes.

#include "capture_format/memory/timeline.h"

#include <algorithm>
#include <random>

#include "checks.h"
#include "tests/support/measured_program.h"

namespace culprit::testing {
namespace {

constexpr size_t nobody = SIZE_MAX;

TEST(AddressHistory, GivesEveryMomentAsItWas) {
  constexpr uint64_t space = 48;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    std::mt19937_64 random(seed);
    const auto draw_range = [&] {
      const uint64_t begin = random() % space;
      return Range{Address{begin}, 1 + random() % std::min<uint64_t>(space - begin, 12)};
    };
    AddressHistory history;
    // What each byte's owner was before each operation.
    std::vector<std::vector<size_t>> owners(2, std::vector(space, nobody));
    for (uint64_t id = 1; id <= seed; ++id) {
      const Range range = draw_range();
      const size_t owner = random() % 3 == 0 ? nobody : id;
      owner == nobody ? history.erase(OpId{id}, range) : history.assign(OpId{id}, range, owner);
      std::vector<size_t> next = owners.back();
      std::fill_n(next.begin() + static_cast<ptrdiff_t>(range.begin.value), range.size, owner);
      owners.push_back(std::move(next));
    }
    history.finish();

    for (uint64_t id = 1; id < owners.size(); ++id) {
      const Range asked = draw_range();
      std::vector<AddressHistory::Piece> within;
      history.add_within(history.before(OpId{id}), asked, within);
      for (Address byte; byte.value < space; byte = byte + 1) {
        const AddressHistory::Piece* piece = history.at(history.before(OpId{id}), byte);
        ASSERT_EQ(piece != nullptr ? piece->owner : nobody, owners[id][byte.value]) << seed << ' ' << id;
        const auto holders =
            std::ranges::count_if(within, [&](const auto& one) { return one.range.contains(byte); });
        if (asked.contains(byte)) {
          ASSERT_EQ(holders, piece != nullptr ? 1 : 0) << seed << ' ' << id;
        }
      }
    }
  }
}

class Timeline : public ::testing::Test, protected MeasuredProgram {
 protected:
  // The operation that made the block which is live there just before `moment`.
  OpId maker(OpId moment, Address address) {
    const Allocation* live = model().memory().blocks().before(moment).live_at(address);
    return live != nullptr ? live->made_by : OpId{};
  }

  Region segment = alloc(MemoryKind::device, 8192);
  Region block = part(segment, 1024, 100);
};

TEST_F(Timeline, ABlockThatIsHeldBackLivesUntilItsFreeIsComplete) {
  const OpId made = make_block(block);
  const OpId released = change_block(Block::Event::held_back, block);
  const OpId ended = free_block(block);
  const OpId later = sync_context();
  EXPECT_EQ(maker(ended, block.address), made);
  EXPECT_EQ(maker(later, block.address), OpId{});
  const Allocation& life = *model().memory().made_by(made);
  EXPECT_EQ(std::tuple(life.released_by, life.ended_by, life.range.size), std::tuple(released, ended, 100U));
}

TEST_F(Timeline, ANewBlockEndsOneOfTheSamePoolThatItOverlaps) {
  const OpId first = make_block(block);
  const OpId second = make_block(part(segment, 1000, 50));
  const OpId later = sync_context();
  EXPECT_EQ(model().memory().made_by(first)->ended_by, second);
  EXPECT_EQ(maker(later, block.address + 99), OpId{});
}

TEST_F(Timeline, ABlockInsideAnotherGivesItsBytesBackToIt) {
  const OpId outer = make_block(block, Pool::nvtx);
  const OpId inner = make_block(part(block, 0, 10), Pool::nvtx);
  const OpId freed = free_block(part(block, 0, 10), Pool::nvtx);
  const OpId later = sync_context();
  EXPECT_EQ(maker(freed, block.address), inner);
  EXPECT_EQ(maker(freed, block.address + 10), outer);
  EXPECT_EQ(maker(later, block.address), outer);
}

TEST_F(Timeline, BlocksEndWithTheirAllocation) {
  const OpId made = make_block(block);
  const OpId freed = free(segment);
  reuse(segment, MemoryKind::device);
  const OpId later = sync_context();
  EXPECT_EQ(model().memory().made_by(made)->ended_by, freed);
  EXPECT_EQ(model().memory().blocks().before(later).last_at(block.address), nullptr);
}

TEST_F(Timeline, BlocksOutliveAnUnmapping) {
  const OpId made = make_block(block);
  call("cuMemUnmap", Free{MemoryKind::device, segment.address, true});
  call("cuMemMap", Alloc{MemoryKind::device, segment.extent()});
  EXPECT_EQ(maker(sync_context(), block.address), made);
}

}  // namespace
}  // namespace culprit::testing
