// Programs that must not be called clean, and others that must, on the pretend GPU.

#include "earned.h"
#include "replay/prove/fuzz.h"

namespace culprit::testing {
namespace {

TEST_F(Earned, ARaceWhoseResultVariesThroughAtomicsIsFound) {
  produce();
  sum_noisily(other, data, result);
  read_back(other, result);
  expect_found(FindingKind::race, "with the bytes of the other order");
}

TEST_F(Earned, ARaceThatIsLostInNoiseIsUndecided) {
  produce();
  run_kernel(other, "insert",
             [&](Thread& thread) { thread.store(result, 0, thread.digest(data) + thread.chance()); });
  read_back(other, result);
  expect(Verdict::inconclusive, "lost among results that vary");
}

TEST_F(Earned, ARaceThatOnlyAnUnrelatedReadbackFollowsIsUndecided) {
  produce();
  consume(result);
  read_back(other, aside);
  sync_context();
  free(result);
  expect(Verdict::inconclusive, "nothing in the trace reads them");
}

TEST_F(Earned, ARaceWhoseResultStaysInManagedMemoryIsFound) {
  produce();
  consume(alloc(MemoryKind::managed));
  expect_found(FindingKind::race, "reach memory that the host reads");
}

TEST_F(Earned, ALostUpdateIsFoundThoughEitherOrderGivesTheSameSum) {
  for (const StreamId stream : {one, other}) {
    run_kernel(stream, "add", [&](Thread& thread) { thread.store(data, 0, thread.load(data, 0) + 1); });
  }
  join(one, other);
  read_back(one, data);
  expect_found(FindingKind::race, "reach the readback");
}

TEST_F(Earned, AReadThatALaterWriteMayOvertakeIsFoundBehindNoise) {
  sum_noisily(other, data, result);
  produce();
  read_back(other, result);
  expect_found(FindingKind::race, "reach the readback");
}

TEST_F(Earned, AMissingBarrierThatFlakesInOneControlIsFound) {
  lack_barrier(result);
  read_back(one, result);
  unlucky_runs = {3};
  expect_found(FindingKind::kernel_race, "warps delayed by up to 1000 us");
}

TEST_F(Earned, AMissingBarrierWhoseResultStaysInManagedMemoryIsFound) {
  lack_barrier(alloc(MemoryKind::managed));
  EXPECT_EQ(expect_found(FindingKind::kernel_race, "memory that the host reads").facts.front().text,
            "write at a.cu:13, read at a.cu:16");
}

TEST_F(Earned, AMissingBarrierWhoseResultNothingReadsIsFound) {
  lack_barrier(result);
  expect_found(FindingKind::kernel_race, "nothing in the trace reads them");
}

TEST_F(Earned, AtomicsThatJitterReordersAreNoRaceOnlyIfRacecheckSaysSo) {
  run_kernel(one, "append",
             [&](Thread& thread) { thread.add_atomically(result, 0, thread.is_jittered() ? 1 : 2); });
  read_back(one, result);
  expect(Verdict::clean, "there were no suspects");
  has_racecheck = false;
  expect(Verdict::inconclusive, "racecheck could not be run");
}

TEST_F(Earned, AChangeThatRacecheckDoesNotAccountForIsUndecided) {
  run_kernel(one, "unseen", [&](Thread& thread) { thread.store(result, 0, thread.is_jittered() ? 1 : 2); });
  read_back(one, result);
  expect(Verdict::inconclusive, "racecheck finds no error");
}

TEST_F(Earned, PaddingFromStaleSharedMemoryIsNoRace) {
  run_kernel(one, "gather", [&, launches = 0U](Thread& thread) mutable {
    thread.is_jittered();
    thread.store(result, 0, ++launches);
  });
  read_back(one, result);
  expect(Verdict::clean, "there were no suspects");
}

TEST_F(Earned, AReadbackThatDriftsAfterTheControlsAccusesNobody) {
  run_kernel(one, "pad", [&](Thread& thread) { thread.store(result, 0, runs > repeats + 1 ? 7 : 3); });
  run_kernel(other, "aside", [&](Thread& thread) { thread.fill(aside, 1); });
  read_back(one, result);
  read_back(other, aside);
  expect(Verdict::clean, "1 same, 0 differ, 1 unstable");
}

TEST_F(Earned, AReadbackThatTurnsErraticAfterTheControlsAccusesNobody) {
  run_kernel(one, "pad",
             [&](Thread& thread) { thread.store(result, 0, runs > repeats + 1 && runs % 6 != 2 ? 7 : 3); });
  run_kernel(other, "aside", [&](Thread& thread) { thread.fill(aside, 1); });
  read_back(one, result);
  read_back(other, aside);
  expect(Verdict::clean, "1 same, 0 differ, 1 unstable");
}

TEST_F(Earned, StaleSharedMemoryThatDependsOnTheOrderAccusesNobody) {
  run_kernel(one, "pad", [&](Thread& thread) { thread.store(result, 0, thread.shared()); });
  run_kernel(other, "aside", [&](Thread& thread) { thread.fill(aside, thread.shared() = 7); });
  read_back(one, result);
  expect(Verdict::clean, "0 same, 0 differ, 1 unstable");
  EXPECT_TRUE(has(text_of(worded(model().trace(), fuzz(bench(), {.runs = 4}))),
                  "not compared: 1 readback that varies"));
}

TEST_F(Earned, AKernelThatFaultsOnStaleSharedMemoryIsNotClean) {
  run_kernel(one, "index", [&](Thread& thread) {
    if (thread.shared() != 0) Thread::fault();
  });
  expect(Verdict::inconclusive, "may use shared memory that it has not written");
}

TEST_F(Earned, AChangeAmongNoiseIsRefutedIfAllOfThatDiesOut) {
  const Region unwritten = alloc();
  produce();
  run_kernel(other, "insert", [&](Thread& thread) {
    thread.store(result, 0, thread.digest(unwritten) + thread.digest(data) + thread.chance());
  });
  run_kernel(other, "ignore", [&](Thread& thread) { thread.store(aside, 0, thread.load(result, 0) * 0); });
  read_back(other, aside);
  expect(Verdict::clean, "2 suspects were refuted");
}

TEST_F(Earned, ALaterReaderOfARaceThatDoesHarmIsNotTried) {
  produce();
  consume(result);
  read_back(other, part(result, 0, 4));
  std::map<uint64_t, int> launches_by_run;
  run_kernel(other, "later", [&](Thread& thread) {
    thread.load(data, 0);
    EXPECT_EQ(++launches_by_run[runs], 1);
  });
  expect_found(FindingKind::race, "a different readback");
}

TEST_F(Earned, AFaultThatNoiseMayHaveCausedProvesNothing) {
  produce();
  run_kernel(other, "insert",
             [&](Thread& thread) { thread.store(result, 0, thread.digest(data) + thread.chance()); });
  // As a size does that the host has decided on.
  run_kernel(other, "fit", [&, first = std::map<uint64_t, uint32_t>()](Thread& thread) mutable {
    if (first.try_emplace(runs, thread.load(result, 0)).first->second != thread.load(result, 0))
      Thread::fault();
  });
  expect(Verdict::inconclusive, "lost among results that vary");
}

TEST_F(Earned, ANoisyReaderOnTheSideDoesNotSpoilAProof) {
  produce();
  sum_noisily(other, data, result);
  run_kernel(other, "insert",
             [&](Thread& thread) { thread.store(aside, 0, thread.load(result, 0) + thread.chance()); });
  read_back(other, result);
  expect_found(FindingKind::race, "reach the readback");
}

TEST_F(Earned, ARaceIsFoundThoughTheReplayLaterGoesItsOwnWay) {
  produce();
  sum_noisily(other, data, result);
  read_back(other, result);
  run_kernel(other, "lost", [&](Thread&) {
    if (runs != 0) Thread::fault();
  });
  expect_found(FindingKind::race, "reach the readback");
}

TEST_F(Earned, AnOverrunAfterAnUnrelatedReadbackDifferedIsFound) {
  sum_noisily(one, aside, aside);
  read_back(one, aside);
  run_kernel(one, "overrun", [&](Thread& thread) { thread.fill(part(result, 0, 260), 1); });
  expect_found(FindingKind::out_of_bounds, "the probe saw that access in 5 of 5");
}

TEST_F(Earned, AnOverrunThatAFrozenSizeCausesIsRefutedOnlyByTheRecordedResult) {
  run_kernel(one, "append", [&](Thread& thread) { thread.add_atomically(data, 0, runs == 0 ? 63 : 64); });
  read_back(one, data);
  run_kernel(one, "mark", [&](Thread& thread) { thread.store(result, thread.load(data, 0), 1); });
  expect(Verdict::clean, "not with the results that the host had read");
  saves_readbacks = false;
  expect(Verdict::inconclusive, "had left the program's path");
}

TEST_F(Earned, ASuspectThatMattersOnlyInOneInstanceOfManyIsFound) {
  OpId telling;
  for (int round = 0; round < 9; ++round) {
    produce(round < 5 ? 0 : 7);
    const OpId consumer = consume(result);
    if (round == 5) telling = consumer;
    read_back(other, result);
    sync_context();
  }
  const Finding finding = expect_found(FindingKind::race, "in 5 of 5");
  EXPECT_EQ(with_role(finding, Role::second), telling);
  EXPECT_EQ(finding.count, 9U);
}

TEST_F(Earned, AWriteThatRepeatsAnEarlierUnorderedOneDoesNotHideIt) {
  const OpId first = produce();
  run_kernel(one, "again", [&](Thread& thread) { thread.fill(data, 7); });
  sum_noisily(other, data, result);
  read_back(other, result);
  EXPECT_EQ(with_role(expect_found(FindingKind::race, "reach the readback"), Role::first), first);
}

TEST_F(Earned, AWriteOfZerosOverUnwrittenMemoryIsNotTakenForTheSameBytes) {
  data = alloc();
  produce(0);
  sum_noisily(other, data, result);
  read_back(other, result);
  expect_found(FindingKind::race, "reach the readback");
}

TEST_F(Earned, AWriteThatOnlyTheOtherOrderMakesIsNotMissed) {
  result = part(alloc(MemoryKind::device, 1 << 20), 1 << 19, 256);
  memset(other, result);
  produce();
  // Through a table of pointers, so that no argument leads there.
  run_kernel(other, "validate", [&](Thread& thread) {
    if (thread.load(data, 0) != 7) thread.store(result, 0, 1);
  });
  read_back(other, part(result, 0, 4));
  expect_found(FindingKind::race, "a different readback");
}

TEST_F(Earned, WithoutTheSanitizerApiNoProgramIsCleanUnlessTheRestIsLeftOut) {
  produce();
  read_back(one, data);
  has_sanitizer_api = false;
  expect(Verdict::inconclusive, "lifetimes, bounds, unwritten, kernel-races could not be checked");
  const Report report = reported({.checks = {CheckClass::races}});
  EXPECT_TRUE(has(text_of(report),
                  "clean: there were no suspects; checked: races; not checked: lifetimes, bounds, unwritten, "
                  "kernel-races (left out), host-accesses (not in this release)"));
}

TEST_F(Earned, AClassThatIsLeftOutIsNotLookedAt) {
  produce();
  consume(result);
  read_back(other, result);
  EXPECT_EQ(reported({.checks = {CheckClass::bounds}}).verdict, Verdict::clean);
  EXPECT_EQ(reported({.checks = {CheckClass::races}}).verdict, Verdict::found);
}

TEST_F(Earned, TwoWritesOfTheSameValuesAreRefutedUnlessItIsStrict) {
  produce();
  run_kernel(other, "again", [&](Thread& thread) { thread.fill(data, 7); });
  join(one, other);
  read_back(one, data);
  expect(Verdict::clean, "the bytes are the same either way");
  Ledger ledger = checked();
  make_strict(ledger);
  EXPECT_TRUE(has(worded(model().trace(), ledger).findings.at(0).command, "--strict"));
}

TEST_F(Earned, AResultThatIsOverwrittenUnreadIsRefuted) {
  produce();
  consume(result);
  memset(other, result);
  read_back(other, result);
  expect(Verdict::clean, "are overwritten unread");
}

TEST_F(Earned, AReaderThatLoadsAllAndUsesHalfIsRefuted) {
  run_kernel(one, "count", [&](Thread& thread) { thread.store(data, 1, 7); });
  run_kernel(other, "use_half", [&](Thread& thread) {
    thread.store(result, 0, thread.load(data, 0) + thread.load(data, 1) * 0);
  });
  read_back(other, result);
  expect(Verdict::clean, "the change leaves its output the same");
}

TEST_F(Earned, AChangeIsFollowedThroughACopyToAReaderThatIgnoresIt) {
  produce();
  consume(result);
  copy(other, part(result, 0, 8), part(aside, 100, 8));
  run_kernel(other, "ignore", [&](Thread& thread) { thread.store(aside, 0, thread.load(aside, 25) * 0); });
  read_back(other, part(aside, 0, 4));
  expect(Verdict::clean, "and no later result does");
}

TEST_F(Earned, AnAtomicUpdateThatAMemsetMayOvertakeIsFound) {
  run_kernel(one, "count", [&](Thread& thread) { thread.add_atomically(data, 0, 5); });
  memset(other, data);
  join(other, one);
  read_back(other, data);
  expect_found(FindingKind::race, "a different readback");
}

TEST_F(Earned, AHarmlessLastUseDoesNotHideAnEarlierOneFromTheFree) {
  data = alloc(MemoryKind::pool, 256, one);
  produce();
  join(other, one);
  const OpId consumer = consume(result);
  run_kernel(other, "ignore", [&](Thread& thread) { thread.load(data, 0); });
  free(data, one);
  read_back(other, result);
  EXPECT_EQ(with_role(expect_found(FindingKind::use_after_free, "poisoned"), Role::access), consumer);
}

TEST_F(Earned, AReaderThatIgnoresPartOfAResultDoesNotClearTheRest) {
  produce();
  run_kernel(other, "consume", [&](Thread& thread) { thread.fill(result, thread.digest(data)); });
  run_kernel(other, "ignore", [&](Thread& thread) { thread.load(result, 0); });
  expect(Verdict::inconclusive, "nothing in the trace reads them");
}

TEST_F(Earned, ARaceWithTheSameFixAsASuppressedOneIsNotLost) {
  produce();
  consume(result);
  run_kernel(other, "consume_too", [&](Thread& thread) { thread.store(result, 1, thread.digest(data)); });
  read_back(other, result);
  Ledger ledger = checked();
  EXPECT_TRUE(worded(model().trace(), ledger).unproved.empty());
  ASSERT_EQ(ledger.entries.size(), 2U);
  ledger.entries.front().suppressed = true;
  EXPECT_EQ(judge(ledger), Verdict::inconclusive);
}

TEST_F(Earned, AKernelThatFaultsOnlyBecauseItRunsAgainIsNotAccused) {
  run_kernel(one, "take_ticket", [&, last_run = UINT64_MAX](Thread& thread) mutable {
    thread.is_jittered();
    if (std::exchange(last_run, runs) == runs) Thread::fault();
  });
  expect(Verdict::clean, "there were no suspects");
}

TEST_F(Earned, AWriteToABlockWhoseFreeDoesNotWaitIsUndecided) {
  data = alloc(MemoryKind::pool, 256, one);
  produce();
  free(data, other);
  expect(Verdict::inconclusive, "may by then be another's");
}

}  // namespace
}  // namespace culprit::testing
