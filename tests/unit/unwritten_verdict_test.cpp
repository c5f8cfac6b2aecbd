// Which reads of unwritten memory are found, refuted or undecided, on the pretend GPU.

#include "earned.h"

namespace culprit::testing {
namespace {

class UnwrittenInNoise : public Earned {
 protected:
  void write_program(uint64_t written_bytes, bool noise_is_the_readers) {
    const Region input = alloc(MemoryKind::device, 8);
    memset(one, part(input, 0, written_bytes));
    run_kernel(one, "compress", [=, this](Thread& thread) {
      thread.store(data, 0, thread.digest(input) + (noise_is_the_readers ? thread.chance() : 0));
    });
    run_kernel(one, "pack", [=, this](Thread& thread) {
      thread.store(result, 0, thread.load(data, 0) + (noise_is_the_readers ? 0 : thread.chance()));
    });
    read_back(one, result);
  }
};

TEST_F(UnwrittenInNoise, TheRestOfAWordIsRefuted) {
  write_program(5, true);
  expect(Verdict::clean, "only fill out words");
}

TEST_F(UnwrittenInNoise, AFlagThatIsReadByItselfIsUndecided) {
  const Region input = alloc(MemoryKind::device, 8);
  memset(one, part(input, 0, 5));
  run_kernel(one, "insert", [&](Thread& thread) {
    thread.store(result, 0, thread.load(input, 0) + thread.load_byte(input, 6) + thread.chance());
  });
  read_back(one, result);
  expect(Verdict::inconclusive, "lost among results that vary");
}

TEST_F(UnwrittenInNoise, FourBytesAcrossTwoWordsAreUndecided) {
  const Region input = alloc(MemoryKind::device, 8);
  memset(one, part(input, 0, 2));
  memset(one, part(input, 6, 2));
  run_kernel(one, "compress",
             [&](Thread& thread) { thread.store(result, 0, thread.digest(input) + thread.chance()); });
  read_back(one, result);
  expect(Verdict::inconclusive, "lost among results that vary");
}

TEST_F(UnwrittenInNoise, AWholeWordIsUndecided) {
  write_program(4, true);
  expect(Verdict::inconclusive, "lost among results that vary");
}

TEST_F(UnwrittenInNoise, TheRestOfAWordThatChangesTheReadersOutputIsUndecided) {
  write_program(5, false);
  expect(Verdict::inconclusive, "lost among results that vary");
}

TEST_F(Earned, PaddingThatIsOnlyCopiedToTheHostIsRefuted) {
  const Region unwritten = alloc();
  run_kernel(one, "move", [&](Thread& thread) { thread.store(result, 0, thread.load(unwritten, 0)); });
  read_back(one, result);
  expect(Verdict::clean, "and no later result does");
}

TEST_F(Earned, AnUnwrittenReadThatReachesANoisyReadbackIsUndecided) {
  sum_noisily(one, alloc(), result);
  read_back(one, result);
  expect(Verdict::inconclusive, "reach the readback");
}

TEST_F(Earned, AnUnwrittenAccumulatorIsNotTakenForPadding) {
  const Region maximum = alloc(MemoryKind::device, 4);
  run_kernel(one, "maximum",
             [&](Thread& thread) { thread.store(maximum, 0, std::max(thread.load(maximum, 0), 9U)); });
  read_back(one, maximum);
  expect_found(FindingKind::uninitialized_read, "with 0xff in those bytes");
}

}  // namespace
}  // namespace culprit::testing
