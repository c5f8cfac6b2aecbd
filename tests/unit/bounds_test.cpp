// Accesses that leave their block, and those that only seem to.

#include "base/search.h"
#include "pooled.h"

namespace culprit::testing {
namespace {

constexpr FindingKind out_of_bounds = FindingKind::out_of_bounds;
constexpr std::string_view by_the_probe = "the probe saw that access in 5 of 5";

class Bounds : public Pooled {
 protected:
  // One instruction reads the first word of `from`, and the first words at each of these offsets from it.
  OpId gather(
      const Region& from, const std::vector<uint64_t>& offsets,
      const std::vector<Address>& more_arguments = {}, const Behaviour& before = [](Thread&) {}) {
    std::vector<Address> arguments = with(from, more_arguments);
    arguments.push_back(result.address);
    const OpId id = run_kernel(
        one, "gather",
        [=, this](Thread& thread) {
          before(thread);
          uint32_t sum = thread.load(from, 0);
          for (const uint64_t offset : offsets) sum += thread.load(from, offset / 4);
          thread.store(result, 0, sum);
        },
        arguments);
    read_back(one, result);
    return id;
  }
  void store_in_table(uint64_t value) {
    run_kernel(one, "tabulate",
               [=, this](Thread& thread) {
                 thread.store(aside, 0, static_cast<uint32_t>(value));
                 thread.store(aside, 1, static_cast<uint32_t>(value >> 32));
               },
               {aside.address});
  }
  Behaviour load_table = [this](Thread& thread) { thread.load_wide(aside, 0); };
};

TEST_F(Bounds, AWriteIntoPaddingIsAFindingThatNamesTheTensor) {
  const Region block = filled(0, 100);
  // The neighbour is an argument too, as where a fused kernel overruns its output into its input.
  const OpId write = write_words(block, 140, {filled(512, 512).address});
  const Finding finding = expect_found(out_of_bounds, by_the_probe);
  EXPECT_EQ(finding.summary, "write writes 412 bytes past the end of its tensor");
  EXPECT_EQ(std::pair(with_role(finding, Role::access), with_role(finding, Role::allocation)),
            std::pair(write, made[0]));
  EXPECT_TRUE(
      has(finding.facts.front().text, std::format("just past the end of tensor #{} (100 bytes)", made[0])));
}

TEST_F(Bounds, AWriteThatRunsOnIntoTheNextBlockIsAFinding) {
  const Region block = filled(0, 512);
  filled(512, 512);
  // Its count of words is also the distance to the neighbour.
  write_words(block, 129, {Address{128}});
  EXPECT_EQ(with_role(expect_found(out_of_bounds, by_the_probe), Role::neighbour), made[512]);
}

TEST_F(Bounds, AnOverrunIntoAFreedNeighbourIsNoUseAfterFree) {
  const Region block = filled(0, 512);
  free_block(filled(512, 512));
  write_words(block, 200);
  expect_found(out_of_bounds, by_the_probe);
}

TEST_F(Bounds, NeighboursThatAreBothArgumentsMayBeWrittenAsOne) {
  const Region block = filled(0, 512);
  write_words(block, 256, {filled(512, 512).address});
  expect(Verdict::clean, "clean");
}

TEST_F(Bounds, AReadPastTheEndIsAFindingIfPoisonThereMatters) {
  sum_words(filled(0, 100), 26);
  expect_found(out_of_bounds, "with poison in those bytes");
}

TEST_F(Bounds, AReadUpToTheAlignmentThatIsThrownAwayIsRefuted) {
  const Region block = filled(0, 100);
  run_kernel(one, "vectorised",
             [=, this](Thread& thread) {
               thread.load(block, 25);
               thread.store(result, 0, thread.digest(block));
             },
             {block.address, result.address});
  read_back(one, result);
  expect(Verdict::clean, "1 suspect was refuted");
}

TEST_F(Bounds, AnAtomicOnTheWordThatHoldsTheLastByteIsInBounds) {
  const Region block = part(segment, 0, 6);
  make_block(block);
  memset(one, block);
  const Region allocation = zeroed(6);
  const Region region = part(zeroed(), 0, 6);
  make_block(region, Pool::nvtx);
  for (const Region& bytes : {block, allocation, region})
    run_kernel(one, "count", [=](Thread& thread) { thread.add_atomically(bytes, 1, 1); }, {bytes.address});
  EXPECT_FALSE(
      contains(checked().entries, out_of_bounds, [](const Entry& entry) { return entry.finding.kind; }));
}

TEST_F(Bounds, AnAtomicOnTheNextWordIsNot) {
  const Region block = filled(0, 8);
  run_kernel(one, "count", [=](Thread& thread) { thread.add_atomically(block, 2, 1); }, {block.address});
  expect_found(out_of_bounds, by_the_probe);
}

TEST_F(Bounds, AMemsetThatIsTooLongIsAFinding) {
  memset(one, part(filled(0, 100), 0, 104));
  expect_found(out_of_bounds, by_the_probe);
}

TEST_F(Bounds, AReadThatJumpsIntoAnotherBlockIsAFinding) {
  const Region block = filled(0, 512);
  filled(4096, 512);
  gather(block, {4096 + 40});
  EXPECT_EQ(with_role(expect_found(out_of_bounds, "with poison in those bytes"), Role::neighbour),
            made[4096]);
}

TEST_F(Bounds, SoIsOneIntoAnotherAllocation) {
  gather(data, {aside.address - data.address + 40});
  EXPECT_TRUE(has(expect_found(out_of_bounds, "with poison in those bytes").summary,
                  "past the end of its allocation"));
}

TEST_F(Bounds, AWriteThatJumpsIsAFindingOnceTheOwnerUsesThoseBytes) {
  const Region block = filled(0, 512);
  const Region other_block = filled(4096, 512);
  run_kernel(one, "scatter",
             [=](Thread& thread) {
               for (const uint64_t word : {0U, 1030U}) thread.store(block, word, 1);
             },
             {block.address});
  const OpId victim = sum_words(other_block, 128);
  EXPECT_EQ(with_role(expect_found(out_of_bounds, "as their owner left them"), Role::victim), victim);
}

TEST_F(Bounds, AndIsNotCleanIfTheOwnerNeverDoes) {
  const Region block = filled(0, 512);
  filled(4096, 512);
  run_kernel(one, "scatter",
             [=](Thread& thread) {
               for (const uint64_t word : {0U, 1030U}) thread.store(block, word, 1);
             },
             {block.address});
  expect(Verdict::inconclusive, "another's");
}

TEST_F(Bounds, AnOffsetAmongTheArgumentsLeadsToABlockOrAView) {
  const Region block = filled(0, 512);
  filled(4096, 512);
  filled(8192, 512);
  gather(block, {4096, 8192 + 64}, {Address{4096 / 4}, Address{(8192 + 64) / 4}});
  expect(Verdict::clean, "no suspects");
}

TEST_F(Bounds, ALoadedOffsetLeadsToABlock) {
  const Region block = filled(0, 512);
  filled(4096, 512);
  store_in_table(4096 / 4);
  gather(block, {4096}, {aside.address}, load_table);
  expect(Verdict::clean, "no suspects");
}

TEST_F(Bounds, ALoadedIndexThatLandsInsideAnotherDoesNot) {
  const Region block = filled(0, 512);
  filled(4096, 512);
  store_in_table(4104 / 4);
  gather(block, {4104}, {aside.address}, load_table);
  expect_found(out_of_bounds, "with poison in those bytes");
}

TEST_F(Bounds, ALoadedPointerLeadsToABlock) {
  const Region block = filled(0, 512);
  store_in_table(filled(4096, 512).address.value + 8);
  gather(block, {4096 + 40}, {aside.address}, load_table);
  expect(Verdict::clean, "no suspects");
}

// As a convolution's does, whose base lies before its input, here in its weights.
TEST_F(Bounds, AnInstructionThatKeepsToOneBlockNeedsNoPointerToIt) {
  const Region weights = filled(0, 512);
  const Region input = filled(512, 512);
  run_kernel(
      one, "convolve",
      [=, this](Thread& thread) { thread.store(result, 0, thread.digest(weights) + thread.digest(input)); },
      {weights.address, weights.address + 448, result.address});
  read_back(one, result);
  expect(Verdict::clean, "no suspects");
}

TEST_F(Bounds, ATemporaryThatWentPastRmmsHookIsUnknownAndNotFreed) {
  pool = Pool::rmm;
  const Region block = filled(0, 256);
  const Region temporary = filled(256, 256);
  free_block(temporary, pool);
  write_words(block, 128, {temporary.address});
  sum_words(temporary, 64);
  expect(Verdict::clean, "no suspects");
}

TEST_F(Bounds, MappingsThatAdjoinAreOneBuffer) {
  const Region first = part(segment, 1 << 20, 4096);
  for (const uint64_t offset : {0U, 4096U})
    call("cuMemMap", Alloc{MemoryKind::device, {first.address + offset, 4096}});
  write_words(first, 2048);
  expect(Verdict::clean, "no suspects");
}

}  // namespace
}  // namespace culprit::testing
