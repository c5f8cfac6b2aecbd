// Where bytes come from: nowhere, atomics, or a host that changed them.

#include "analysed_program.h"

namespace culprit::testing {
namespace {

class Unwritten : public AnalysedProgram {
 protected:
  Region result = zeroed();
  Region fresh = alloc();
  OpId made = last();
};

TEST_F(Unwritten, AReadNamesJustTheBytesThatNothingWrote) {
  memset(one, part(fresh, 0, 128));
  kernel(one, "even", {writing(fresh, even_bytes)});
  const OpId reader = kernel(one, "sum", {reading(fresh), writing(result)});
  read_back(one, result);
  const Suspect suspect = expect_only(FindingKind::uninitialized_read, reader);
  EXPECT_EQ(suspect.allocation, made);
  EXPECT_EQ(suspect.first_byte(), fresh.address + 129);
  EXPECT_EQ(suspect.size(), 64U);
  EXPECT_EQ(analysis().readbacks.at(0), Taint{.from_unwritten = true});
}

TEST_F(Unwritten, BytesThatAreOnlyCopiedAreNoSuspect) {
  kernel(one, "half", {writing(part(fresh, 0, 128))});
  copy(one, fresh, result);
  read_back(one, part(result, 0, 128));
  read_back(one, result);
  expect_none();
  EXPECT_EQ(analysis().readbacks, (std::vector{Taint{}, Taint{.unwritten = true}}));
}

TEST_F(Unwritten, ACopyMovesThePatternOfHoles) {
  kernel(one, "even", {writing(fresh, even_bytes)});
  copy(one, part(fresh, 0, 100), part(result, 1, 100));
  kernel(one, "read_odd", {reading(result, ~even_bytes)});
  const OpId reader = kernel(one, "read_even", {reading(result, even_bytes)});
  EXPECT_EQ(expect_only(FindingKind::uninitialized_read, reader).size(), 50U);
}

TEST_F(Unwritten, APitchedCopyLeavesThePaddingUnwritten) {
  copy(one, {result.address, Space::device, 16, 4, 16}, {fresh.address, Space::device, 16, 4, 64});
  const OpId reader = kernel(one, "sum", {reading(fresh)});
  const Suspect suspect = expect_only(FindingKind::uninitialized_read, reader);
  EXPECT_EQ(suspect.first_byte(), fresh.address + 16);
  EXPECT_EQ(suspect.size(), 4 * 48U);
}

TEST_F(Unwritten, AnUploadWritesThem) {
  copy(one, pageable(), fresh);
  kernel(one, "sum", {reading(fresh)});
  expect_none();
}

TEST_F(Unwritten, ANewAllocationIsUnwrittenWhateverItsAddressesHeld) {
  free(result);
  const OpId again = reuse(result, MemoryKind::device);
  EXPECT_EQ(expect_only(FindingKind::uninitialized_read, kernel(one, "sum", {reading(result)})).allocation,
            again);
}

TEST_F(Unwritten, BytesInABlindSpotAreNeverCalledSo) {
  // A guessed read is all that shows of a write that changed nothing.
  kernel(one, "tensor_maps",
         {{{part(fresh, 0, 128).extent()}, AccessKind::assumed_read},
          {{part(fresh, 128, 128).extent()}, AccessKind::assumed_write}});
  kernel(one, "sum", {reading(fresh)});
  read_back(one, fresh);
  expect_none();
  EXPECT_FALSE(analysis().readbacks.at(0).unwritten);
}

class Tainting : public AnalysedProgram {
 protected:
  Region counts = zeroed();
  Region result = zeroed();
};

TEST_F(Tainting, WhatMayVaryFlowsThroughKernelsAndCopiesUntilItIsOverwritten) {
  const Region copied = zeroed();
  footprint(kernel(one, "count", {updating(counts)})).may_vary = true;
  read_back(one, result);
  kernel(one, "scale", {reading(part(counts, 0, 4)), writing(result)});
  copy(one, result, copied);
  read_back(one, copied);
  kernel(one, "reset", {writing(copied)});
  read_back(one, copied);
  memset(one, result);
  read_back(one, result);
  EXPECT_EQ(analysis().readbacks, (std::vector{Taint{}, Taint{.may_vary = true}, Taint{}, Taint{}}));
  EXPECT_FALSE(analysis().unreliable_from);
}

TEST_F(Tainting, TheRunIsUnreliableAfterTheFirstReadbackThatDiffers) {
  read_back(one, counts);
  const OpId differing = read_back(one, counts);
  read_back(one, counts);
  footprints().readbacks.at(1) = footprints().readbacks.at(2) = Hash{1, 1};
  EXPECT_EQ(analysis().unreliable_from, OpId{differing.value + 1});
}

TEST_F(Tainting, PinnedBytesThatOnlyTheHostWroteAreMissingInput) {
  const Region pinned = alloc(MemoryKind::pinned);
  copy(one, part(counts, 0, 128), part(pinned, 0, 128));
  kernel(one, "read_download", {reading(part(pinned, 0, 128))});
  const OpId reader = kernel(one, "read_all", {reading(pinned)});
  expect_none();
  EXPECT_EQ(analysis().first_unrecorded_read, reader);
  EXPECT_EQ(analysis().unreliable_from, reader);
}

class ChangedSource : public AnalysedProgram {
 protected:
  OpId notice(Sighting what = Sighting::changed_source) {
    return saw(sync_context(), upload, what, "changed.");
  }

  Region device = zeroed(8);
  Region spare = zeroed(8);
  Region pinned = alloc(MemoryKind::pinned, 8);
  OpId upload = copy(one, pinned, device);
};

TEST_F(ChangedSource, IsASuspectWhenOnlyTheHostCanHaveDoneIt) {
  kernel(one, "unrelated", {writing(device)});
  copy(one, device, alloc(MemoryKind::pinned, 8));
  EXPECT_EQ(expect_only(FindingKind::host_buffer_race, upload, notice()).first_byte(), pinned.address);
}

TEST_F(ChangedSource, IsExplainedByALaterOrderedCopy) {
  join(other, one);
  copy(other, spare, pinned);
  notice();
  expect_none();
}

TEST_F(ChangedSource, IsExplainedByALaterOrderedKernel) {
  kernel(one, "refill", {writing(pinned)});
  notice();
  expect_none();
}

TEST_F(ChangedSource, IsNotExplainedByAnUnorderedWriter) {
  copy(other, spare, pinned);
  expect_only(FindingKind::host_buffer_race, upload, notice());
}

TEST_F(ChangedSource, IsNotExplainedByAWriterIssuedAfterItWasSeen) {
  const OpId witness = notice();
  copy(one, spare, pinned);
  expect_only(FindingKind::host_buffer_race, upload, witness);
}

TEST_F(ChangedSource, ThatIsGoneIsExplainedByNoWriter) {
  copy(one, spare, pinned);
  expect_only(FindingKind::host_buffer_race, upload, notice(Sighting::unreadable_source));
}

}  // namespace
}  // namespace culprit::testing
