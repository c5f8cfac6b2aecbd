// Replays that a host decision leads astray, and the checkpoints that bring them back, on the pretend GPU.

#include "earned.h"

namespace culprit::testing {
namespace {

TEST_F(Earned, WithNoCheckpointADecisionOnAnIdFromAtomicsCannotBeReplayed) {
  decide_on_an_id(false);
  expect(Verdict::inconclusive, "the replay is not faithful");
}

TEST_F(Earned, ACheckpointBringsTheReplayBack) {
  decide_on_an_id(true);
  expect(Verdict::clean, "restored at each checkpoint");
  EXPECT_EQ(judge(replay(bench(), {.order = Order::seeded, .seed = 1})), Verdict::clean);
  EXPECT_EQ(judge(replay(bench(), control_of(model().plain_plan()))), Verdict::clean);
}

TEST_F(Earned, TheVerdictSaysThatDelayingAStreamShowsNothingPastACheckpoint) {
  decide_on_an_id(true);
  consume(result);
  expect(Verdict::clean, "what a delayed stream changes past a checkpoint");
}

TEST_F(Earned, WithOneStreamNothingIsLostThere) {
  one = zeroing_stream();
  decide_on_an_id(true);
  EXPECT_FALSE(has(text_of(reported()), "delayed stream"));
}

TEST_F(Earned, ARaceBehindACheckpointIsFoundAndShownAgain) {
  decide_on_an_id(true);
  produce();
  consume(result);
  read_back(other, result);
  expect_found(FindingKind::race, "a different readback");
}

TEST_F(Earned, ARaceThatACheckpointWipesOutIsNotClean) {
  produce();
  consume(result);
  decide_on_an_id(true);
  read_back(other, result);
  expect(Verdict::inconclusive, "lost among results that vary");
}

TEST_F(Earned, AWriteOfZerosIsNotClearedByTheZerosOfACheckpoint) {
  data = alloc();
  decide_on_an_id(true);
  produce(0);
  consume(result);
  read_back(other, result);
  EXPECT_NE(reported().verdict, Verdict::clean);
}

TEST_F(Earned, CheckpointsThatDoNotHelpAreLeftOut) {
  produce();
  consume(result);
  take_checkpoint();
  read_back(other, result);
  run_kernel(other, "lost", [&](Thread&) {
    if (runs != 0) Thread::fault();
  });
  expect_found(FindingKind::race, "reach the readback");
}

TEST_F(Earned, AControlThatFaultsOnlySometimesCostsOnlyWhatFollows) {
  produce();
  consume(result);
  read_back(other, result);
  decide_on_an_id(false, 2);
  const Report report = reported();
  EXPECT_EQ(report.verdict, Verdict::found);
  EXPECT_TRUE(has(text_of(report), "in some runs only"));
}

}  // namespace
}  // namespace culprit::testing
