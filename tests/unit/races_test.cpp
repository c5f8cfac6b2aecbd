// Which pairs are races, how they are grouped, and which allocations look like pools.

#include "analysed_program.h"
#include "replay/analysis/pools.h"

namespace culprit::testing {
namespace {

class Races : public AnalysedProgram {
 protected:
  Region data = zeroed();
};

TEST_F(Races, NameTheSharedBytesAndTheirAllocation) {
  const OpId first = kernel(one, "produce", {writing(part(data, 0, 100))});
  const OpId second = kernel(other, "consume", {reading(part(data, 60, 100))});
  const Suspect race = expect_only(FindingKind::race, second, first);
  EXPECT_EQ(race.first_byte(), data.address + 60);
  EXPECT_EQ(race.size(), 40U);
  EXPECT_EQ(race.allocation, model().allocations().front().made_by);
}

TEST_F(Races, AlternateBytesAreNotShared) {
  kernel(one, "even", {writing(data, even_bytes)});
  kernel(other, "odd", {writing(data, ~even_bytes)});
  expect_none();
}

TEST_F(Races, ThePaddingBetweenRowsIsNotShared) {
  memset(one, {data.address, Space::device, 16, 4, 64});
  memset(other, {data.address + 16, Space::device, 48, 4, 64});
  expect_none();
}

TEST_F(Races, AtomicsConflictOnlyWithPlainAccesses) {
  const OpId first = kernel(one, "count", {updating(data)});
  kernel(other, "count", {updating(data)});
  expect_only(FindingKind::race, kernel(other, "total", {reading(data)}), first);
}

TEST_F(Races, WorkHeldBehindAHostFunctionDoesNotHideWhatPrecedesIt) {
  const OpId first = kernel(one, "early", {writing(data)});
  const OpId function = host_function(one);
  kernel(one, "held", {writing(data)});
  const OpId second = kernel(other, "consume", {reading(data)});
  sync(other);
  start(function);
  end(function);
  expect_only(FindingKind::race, second, first);
}

TEST_F(Races, TheSameTwoSitesAreOneGroupThatKeepsEveryInstance) {
  std::vector<OpId> consumers;
  for (int round = 0; round < 10; ++round) {
    kernel(one, "produce", {writing(data)});
    consumers.push_back(kernel(other, "consume", {reading(data)}));
    sync_context();
  }
  const std::vector<SuspectGroup> groups = analysis().suspects;
  ASSERT_EQ(groups.size(), 1U);
  EXPECT_TRUE(std::ranges::equal(groups[0].instances, consumers, {}, &Suspect::operation));
}

TEST_F(Races, OneKernelFromTwoStacksIsTwoGroupsWithTheNearestFirst) {
  const OpId far = kernel(one, "produce", {writing(part(data, 0, 8))});
  const OpId near = kernel(one, "produce", {writing(part(data, 8, 8))});
  (*this)[near].stack = StackId{1};
  const OpId second = kernel(other, "consume", {reading(data)});
  EXPECT_EQ(suspects(), (std::vector{label_of(FindingKind::race, second, near),
                                     label_of(FindingKind::race, second, far)}));
}

using Pools = AnalysedProgram;

TEST_F(Pools, AreLargeAndUsedAtSeveralAlignedPlaces) {
  const auto use_at = [&](MemoryKind kind, uint64_t bytes, uint64_t offset) {
    const Region region = alloc(kind, bytes);
    const OpId made = last();
    launch(one, "use", {region.address});
    memset(one, part(region, offset, 8));
    return made;
  };
  const OpId pool = use_at(MemoryKind::device, 1 << 20, 512);
  use_at(MemoryKind::device, 1 << 20, 0);
  use_at(MemoryKind::device, 1 << 20, 516);
  use_at(MemoryKind::device, 1 << 19, 512);
  use_at(MemoryKind::pinned, 1 << 20, 512);
  EXPECT_EQ(find_pools(model(), footprints()), std::vector{pool});
}

TEST_F(Pools, APlainLargeBufferIsNone) {
  constexpr uint64_t size = 4 << 20;
  const Region sliced = alloc(MemoryKind::device, size);
  for (uint64_t offset = 0; offset < size; offset += size / 4) launch(one, "use", {sliced.address + offset});
  const Region matrix = alloc(MemoryKind::device, size);
  copy(one, pageable(size), matrix);
  launch(one, "use", {matrix.address + 512, matrix.address + 4096});
  EXPECT_EQ(find_pools(model(), footprints()), std::vector<OpId>{});
}

TEST_F(Pools, OneWhoseBlocksAreKnownIsNoBlindSpot) {
  const Region segment = alloc(MemoryKind::device, 4 << 20);
  make_block(part(segment, 0, 100));
  launch(one, "use", {segment.address, segment.address + 512});
  EXPECT_EQ(find_pools(model(), footprints()), std::vector<OpId>{});
}

}  // namespace
}  // namespace culprit::testing
