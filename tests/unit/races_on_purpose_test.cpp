// Volatile words, polled counters and flags, on the pretend GPU.

#include "earned.h"
#include "replay/prove/fuzz.h"

namespace culprit::testing {
namespace {

TEST_F(Earned, AVolatileCounterThatIsReadAsVolatileRacesOnPurpose) {
  run_kernel(one, "work", [&](Thread& thread) { thread.store_volatile(data, 0, 7); });
  run_kernel(other, "watch", [&](Thread& thread) { thread.store(result, 0, thread.load_volatile(data, 0)); });
  read_back(other, result);
  read_back(other, part(data, 0, 4));
  expect(Verdict::clean, "race on purpose");
  EXPECT_EQ(judge(fuzz(bench(), {.runs = 4})), Verdict::clean);
}

TEST_F(Earned, OneVolatileSideIsNotEnough) {
  run_kernel(one, "work", [&](Thread& thread) { thread.store_volatile(data, 0, 7); });
  consume(result);
  read_back(other, result);
  expect_found(FindingKind::race, "a different readback");
}

TEST_F(Earned, AVolatileWordDoesNotExcuseAPlainOneBesideIt) {
  run_kernel(one, "work", [&](Thread& thread) {
    thread.store_volatile(data, 0, 7);
    thread.store(data, 1, 7);
  });
  run_kernel(other, "watch", [&](Thread& thread) {
    thread.store(result, 0, thread.load_volatile(data, 0) + thread.load_volatile(data, 1));
  });
  read_back(other, result);
  expect_found(FindingKind::race, "a different readback");
}

TEST_F(Earned, ACountThatIsCopiedOnceWithNoWaitIsFound) {
  run_kernel(one, "count", [&](Thread& thread) { thread.add_atomically(data, 0, 5); });
  read_back(other, part(data, 0, 4));
  expect_found(FindingKind::race, "reach the readback");
}

TEST_F(Earned, ACountThatIsCopiedAgainAndAgainIsPolled) {
  run_kernel(one, "count", [&](Thread& thread) { thread.add_atomically(data, 0, 5); });
  for (int poll = 0; poll < 2; ++poll) read_back(other, part(data, 0, 4));
  expect(Verdict::clean, "race on purpose");
}

TEST_F(Earned, ARaceThatFaultsIsNotClearedByASmallCopyToPinnedMemory) {
  produce();
  copy(one, part(aside, 0, 4), alloc(MemoryKind::pinned, 4));
  run_kernel(other, "gather", [&](Thread& thread) {
    if (thread.load(data, 0) != 7) Thread::fault();
  });
  expect(Verdict::inconclusive, "gives cudaErrorIllegalAddress, but the host may order them by polling");
}

TEST_F(Earned, AFlagThatAStreamWritesOrdersARace) {
  produce();
  call("cuStreamWriteValue32", Memset{alloc(MemoryKind::pinned, 4), 1, 4, CallMode::async}, one);
  consume(result);
  read_back(other, result);
  expect(Verdict::clean, "raises a flag");
}

TEST_F(Earned, AFlagAfterOneWriteDoesNotOrderALaterOne) {
  produce(1);
  call("cuStreamWriteValue32", Memset{alloc(MemoryKind::pinned, 4), 1, 4, CallMode::async}, one);
  const OpId unordered = run_kernel(one, "change", [&](Thread& thread) { thread.fill(data, 7); });
  run_kernel(one, "again", [&](Thread& thread) { thread.fill(data, 7); });
  sum_noisily(other, data, result);
  read_back(other, result);
  EXPECT_EQ(with_role(expect_found(FindingKind::race, "reach the readback"), Role::first), unordered);
}

}  // namespace
}  // namespace culprit::testing
