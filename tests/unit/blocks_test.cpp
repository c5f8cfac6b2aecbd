// The life of a pool's block: unwritten at first, reused once it is free, and kept by graphs for too long.

#include "pooled.h"

namespace culprit::testing {
namespace {

constexpr FindingKind use_after_free = FindingKind::use_after_free;

using Blocks = Pooled;

TEST_F(Blocks, ANewOneIsUnwrittenThoughItsBytesWereWrittenBefore) {
  const Region block = filled(0, 512, 0);
  free_block(block);
  const OpId again = make_block(block);
  sum_words(block, 128);
  EXPECT_EQ(with_role(expect_found(FindingKind::uninitialized_read, "in those bytes"), Role::allocation),
            again);
}

TEST_F(Blocks, OneThatIsResizedKeepsItsContents) {
  pool = Pool::nvtx;
  const Region block = filled(0, 512);
  change_block(Block::Event::resized, part(block, 0, 256), pool);
  sum_words(block, 64);
  expect(Verdict::clean, "no suspects");
}

TEST_F(Blocks, AWriteAfterTheFreeIsAFinding) {
  pool = Pool::nvtx;
  const Region block = filled(0, 512);
  const OpId freed = free_block(block, pool);
  write_words(block, 128);
  const Finding finding = expect_found(use_after_free, "the probe saw that access");
  EXPECT_EQ(finding.summary, "write writes 512 bytes of a block that has been freed");
  EXPECT_EQ(with_role(finding, Role::free), freed);
}

TEST_F(Blocks, SoIsAReadWhoseResultCounts) {
  const Region block = filled(0, 512);
  free_block(block);
  sum_words(block, 128);
  expect_found(use_after_free, "in those bytes");
}

TEST_F(Blocks, APoolMayClearAllItsMemoryAtOnce) {
  pool = Pool::nvtx;
  free_block(filled(0, 512), pool);
  memset(one, segment);
  expect(Verdict::clean, "no suspects");
}

TEST_F(Blocks, MemoryBetweenThemMayHoldOlderOnesAfterASnapshot) {
  trace().starts_from_snapshot = true;
  write_words(filled(0, 512), 256);
  expect(Verdict::clean, "no suspects");
}

TEST_F(Blocks, APoolWhoseLayoutIsUnknownIsNamedInTheVerdict) {
  change_block(Block::Event::unknown_layout, {}, Pool::rmm);
  produce();
  expect(Verdict::clean, "the blocks of RMM (an unknown release)");
}

class StaleGraphs : public Pooled {
 protected:
  void capture() { captured_before = OpId{last().value + 1}; }
  OpId as_node(OpId work) {
    (*this)[work].in_graph = stands_for_the_launch;
    (*this)[work].captured_before = captured_before;
    return work;
  }

  OpId stands_for_the_launch = sync_context();
  OpId captured_before;
};

TEST_F(StaleGraphs, AnInputThatIsFreedBeforeTheFirstLaunchIsAFinding) {
  const Region input = filled(0, 512);
  capture();
  free_block(input);
  as_node(sum_words(input, 128));
  EXPECT_TRUE(has(expect_found(use_after_free, "in those bytes").summary, "in a graph"));
}

TEST_F(StaleGraphs, SoIsOneWhoseBlockHasANewOwner) {
  const Region input = filled(0, 512);
  const OpId first = made[0];
  capture();
  free_block(input);
  filled(0, 512, 0);
  as_node(sum_words(input, 128));
  const Finding finding = expect_found(use_after_free, "with poison in those bytes");
  EXPECT_EQ(std::pair(with_role(finding, Role::allocation), with_role(finding, Role::neighbour)),
            std::pair(first, made[0]));
}

TEST_F(StaleGraphs, ANodeThatWritesItsOldScratchDisturbsTheNewOwner) {
  const Region scratch = filled(0, 1024);
  capture();
  free_block(scratch);
  const Region bystander = filled(0, 100);
  const OpId write = as_node(write_words(scratch, 256));
  as_node(write_words(scratch, 256));
  const OpId victim = sum_words(bystander, 25);
  const Finding finding = expect_found(use_after_free, "as their owner left them");
  EXPECT_EQ(std::pair(with_role(finding, Role::access), with_role(finding, Role::victim)),
            std::pair(write, victim));
}

TEST_F(StaleGraphs, APrivatePoolReusesItsBlocksByDesign) {
  const Region temporary = part(segment, 0, 1024);
  change_block(Block::Event::made, temporary, pool, true);
  capture();
  free_block(temporary);
  change_block(Block::Event::made, part(segment, 0, 100), pool, true);
  as_node(write_words(temporary, 256));
  as_node(sum_words(temporary, 256));
  // torch.compile hands out a graph's outputs with no word to the allocator.
  sum_words(temporary, 256);
  expect(Verdict::clean, "private pools, outside graphs");
}

TEST_F(StaleGraphs, EvenThereAnInputMustOutliveTheLaunchesThatFollowOne) {
  const Region input = part(segment, 0, 512);
  change_block(Block::Event::made, input, pool, true);
  capture();
  as_node(sum_words(input, 128));
  free_block(input);
  as_node(sum_words(input, 128));
  expect_found(use_after_free, "in those bytes");
}

TEST_F(StaleGraphs, ANodeIsHeldToTheBoundsThatItsBlockHadWhenItWasCaptured) {
  const Region temporary = part(segment, 0, 100);
  change_block(Block::Event::made, temporary, pool, true);
  capture();
  free_block(temporary);
  change_block(Block::Event::made, part(segment, 0, 1024), pool, true);
  as_node(write_words(temporary, 26));
  expect_found(FindingKind::out_of_bounds, "the probe saw that access");
}

class Luck : public Pooled {
 protected:
  void query(StreamId stream, Sync::Basis basis) {
    const EventId done = event();
    record(done, stream);
    call("cuEventQuery", Sync{SyncScope::event, {done}, basis});
  }
  void read_too_early(Sync::Basis basis) {
    produce();
    query(one, basis);
    consume(result);
    read_back(other, result);
  }
  // The block is used in `other`, freed, and written anew in `one`.
  void reuse_block(bool held_back) {
    const Region block = filled(0, 512);
    join(other, one);
    run_kernel(other, "use", [=, this](Thread& thread) { thread.store(result, 0, thread.digest(block)); },
               {block.address});
    if (held_back) change_block(Block::Event::held_back, block);
    query(other, Sync::Basis::pools_query);
    free_block(block);
    filled(0, 512, 6);
    read_back(other, result);
  }
};

TEST_F(Luck, APoolsQueryHidesNoMissingWait) {
  read_too_early(Sync::Basis::pools_query);
  expect_found(FindingKind::race, "with the bytes of the other order");
}

TEST_F(Luck, NorOneWhoseLastWriteChangesNothing) {
  produce();
  run_kernel(one, "clamp", [this](Thread& thread) { thread.fill(data, 7); });
  query(one, Sync::Basis::pools_query);
  consume(result);
  read_back(other, result);
  expect_found(FindingKind::race, "with the bytes of the other order");
}

TEST_F(Luck, OneMissingWaitBehindItIsOneFinding) {
  read_too_early(Sync::Basis::pools_query);
  run_kernel(other, "consume_again", [this](Thread& thread) { thread.store(aside, 0, thread.digest(data)); });
  read_back(other, aside);
  expect_found(FindingKind::race, "with the bytes of the other order");
}

TEST_F(Luck, AnInstanceThatMadeWayForAHarmlessOneIsStillTried) {
  for (const uint64_t word : {0U, 1U})
    run_kernel(one, "accumulate", [=, this](Thread& thread) { thread.store(data, word, 7); });
  query(one, Sync::Basis::pools_query);
  Region from = data;
  for (const uint64_t offset : {0U, 8U, 16U}) {
    const Region to = part(aside, offset, 8);
    run_kernel(other, "pass_on", [=](Thread& thread) {
      for (const uint64_t word : {0U, 1U}) thread.store(to, word, thread.load(from, word));
    });
    from = to;
  }
  run_kernel(other, "pick", [=, this](Thread& thread) {
    thread.store(result, 0, thread.load(from, 0) * 0 + thread.load(from, 1));
  });
  memset(other, aside);
  read_back(other, result);
  expect_found(FindingKind::race, "with the bytes of the other order");
}

TEST_F(Luck, APoolsQueryOrdersTheReuseOfABlockThatItHeldBack) {
  reuse_block(true);
  expect(Verdict::clean, "no suspects");
}

TEST_F(Luck, AlsoOfOneFromBeforeASnapshot) {
  trace().starts_from_snapshot = true;
  const Region block = part(segment, 0, 512);
  run_kernel(other, "use", [=, this](Thread& thread) { thread.store(result, 0, thread.digest(block)); });
  query(other, Sync::Basis::pools_query);
  free_block(block);
  filled(0, 512, 6);
  read_back(other, result);
  expect(Verdict::clean, "no suspects");
}

TEST_F(Luck, ButNotOfAnother) {
  reuse_block(false);
  EXPECT_EQ(with_role(expect_found(FindingKind::race, "other order"), Role::reuse), made[0]);
}

TEST_F(Luck, AQueryThatSucceededAtOnceIsANote) {
  read_too_early(Sync::Basis::first_query);
  expect(Verdict::clean, "1 conflict is ordered only by a query that succeeded at once");
}

TEST_F(Luck, APollingLoopOrdersWhatFollows) {
  read_too_early(Sync::Basis::polled);
  const Report report = reported();
  EXPECT_EQ(report.verdict, Verdict::clean);
  EXPECT_FALSE(has(text_of(report), "query"));
}

}  // namespace
}  // namespace culprit::testing
