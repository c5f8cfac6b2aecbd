// One rank of a job, checked alone.

#include "earned.h"

namespace culprit::testing {
namespace {

class Rank : public Earned {
 protected:
  // A query that finds the stream's work complete, from a thread other than the program's.
  void watchdog_sees(StreamId stream, Sync::Basis basis = Sync::Basis::watchdogs_query) {
    on_thread(2).call("cuStreamQuery", Sync{.scope = SyncScope::stream, .basis = basis}, stream);
    on_thread(1);
  }

  // The block at `data` goes back to the pool, and its next owner fills it.
  void reuse_the_block() {
    free_block(block);
    make_block(block);
    run_kernel(one, "next_owner", [this](Thread& thread) { thread.fill(block, 9); }, {block.address});
    sync_context();
  }
  void send_a_block() {
    make_block(block);
    run_kernel(one, "fill", [this](Thread& thread) { thread.fill(block, 1); }, {block.address});
    join(nccl, one);
    collective(nccl, block, false);
  }

  StreamId nccl = stream();
  Region block = part(data, 0, 128);
};

TEST_F(Rank, IsCleanIfItWaitsForItsCollective) {
  produce();
  join(nccl, one);
  collective(nccl, data);
  join(other, nccl);
  consume(result);
  read_back(other, result);
  expect(Verdict::clean, "");
}

TEST_F(Rank, AGradientThatIsReadEarlyIsFoundThoughTheWatchdogSawItComplete) {
  produce();
  sync(one);
  collective(nccl, data);
  watchdog_sees(nccl);
  consume(result);
  read_back(other, result);
  EXPECT_TRUE(has(expect_found(FindingKind::race, "").summary, "ncclAllReduce"));
}

TEST_F(Rank, WhatIsSentIsAResultThoughTheHostNeverSeesIt) {
  produce();
  collective(nccl, data, false);
  sync_context();
  EXPECT_TRUE(has(expect_found(FindingKind::race, "").summary, "ncclSend"));
}

TEST_F(Rank, ABlockThatIsFreedUnderASendIsFound) {
  send_a_block();
  reuse_the_block();
  expect(Verdict::found, "ncclSend");
}

TEST_F(Rank, ABlockMayBeFreedOnceTheWatchdogHasSeenItsSendComplete) {
  send_a_block();
  watchdog_sees(nccl);
  reuse_the_block();
  expect(Verdict::clean, "");
}

TEST_F(Rank, SoMayATemporaryThatIsCopiedInNcclsStream) {
  send_a_block();
  run_kernel(nccl, "unpack", [this](Thread& thread) { thread.store(result, 0, thread.digest(block)); },
             {block.address});
  watchdog_sees(nccl);
  reuse_the_block();
  read_back(nccl, result);
  expect(Verdict::clean, "");
}

TEST_F(Rank, NoOtherLuckyQueryExcusesThatFree) {
  send_a_block();
  watchdog_sees(other);
  watchdog_sees(nccl, Sync::Basis::librarys_query);
  watchdog_sees(nccl, Sync::Basis::pools_query);
  reuse_the_block();
  expect(Verdict::found, "ncclSend");
}

TEST_F(Rank, ReceivedBytesCountAsWrittenAndTheVerdictSaysWhatWasSentUnwritten) {
  const Region fresh = alloc();
  collective(one, fresh);
  run_kernel(one, "use", [=, this](Thread& thread) { thread.store(result, 0, thread.digest(fresh)); });
  read_back(one, result);
  expect(Verdict::clean, "the unwritten bytes in 1 buffer that is sent");
}

TEST_F(Rank, ACollectiveThatIsLongerThanItsBlockIsOutOfBounds) {
  make_block(block);
  make_block(part(data, 128, 128));
  collective(one, part(data, 0, 192));
  run_kernel(one, "neighbour", [this](Thread& thread) { thread.store(result, 0, thread.load(data, 40)); },
             {data.address + 128});
  read_back(one, result);
  expect(Verdict::found, "out-of-bounds");
}

class Unfinished : public ::testing::Test, protected TraceBuilder {
 protected:
  // The recorder never saw this side.
  OpId lose(Sighting side) {
    const OpId exchange = collective(nccl, alloc());
    std::erase_if((*this)[last()].sightings, [&](const BufferSighting& seen) { return seen.what == side; });
    return exchange;
  }
  void expect_cut(OpId at, std::string_view reason) {
    const Cut cut = Model(build()).cut().value_or(Cut{});
    EXPECT_EQ(cut.operation, at);
    EXPECT_TRUE(has(cut.reason, reason));
  }

  StreamId nccl = stream();
};

TEST_F(Unfinished, AnExchangeEndsTheReplayWithoutWhatItSent) {
  expect_cut(lose(Sighting::readback), "ncclAllReduce was not complete");
}

TEST_F(Unfinished, AnExchangeEndsItForTheReasonThatTheSavingEnded) {
  const OpId exchange = lose(Sighting::received);
  gap(std::string(end_of_window));
  expect_cut(exchange, end_of_window);
}

TEST_F(Unfinished, AnExchangeBehindAFaultIsLeftOutWithWhatFollowsIt) {
  const StreamId compute = stream();
  const OpId wild = launch(compute);
  join(nccl, compute);
  const OpId exchange = lose(Sighting::received);
  const OpId follower = launch(nccl);
  fail(sync(compute));
  const Model model(build());
  EXPECT_EQ(model.recorded_fault(), illegal_address);
  EXPECT_TRUE(model.runs(wild));
  EXPECT_FALSE(model.runs(exchange));
  EXPECT_FALSE(model.runs(follower));
}

}  // namespace
}  // namespace culprit::testing
