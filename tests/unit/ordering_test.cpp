// CUDA's ordering rules, one at a time: what each orders, and what it does not.

#include <cuda.h>

#include "capture_format/order/precedence.h"
#include "checks.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class Rules : public ::testing::Test, protected TraceBuilder {
 protected:
  bool ordered(OpId first, OpId second) { return Precedence(trace().operations).ordered(first, second); }
  // Whether the host now knows the work to be complete.
  bool awaited(OpId work) { return ordered(work, launch(stream())); }

  // What a call in `one` waits for before it returns.
  enum class Waits { for_nothing, for_earlier_work, for_itself };
  Waits waits(const std::function<OpId()>& make_call) {
    const OpId earlier = launch(one);
    const OpId made = make_call();
    if (awaited(made)) return Waits::for_itself;
    return awaited(earlier) ? Waits::for_earlier_work : Waits::for_nothing;
  }
  Waits copy_waits(const Region& from, const Region& to, CallMode mode) {
    return waits([&] { return copy(one, from, to, mode); });
  }

  StreamId one = stream();
  StreamId other = stream();
  StreamId legacy = stream(StreamKind::legacy);
  StreamId blocking = stream(StreamKind::blocking);
  StreamId per_thread = stream(StreamKind::per_thread);
  Region device = alloc();
  Region pinned = alloc(MemoryKind::pinned);
};

TEST_F(Rules, AStreamKeepsItsOrderWhicheverThreadEnqueues) {
  const OpId first = launch(one);
  const OpId second = on_thread(2).launch(one);
  EXPECT_TRUE(ordered(first, second));
  EXPECT_FALSE(ordered(second, first));
  EXPECT_FALSE(ordered(first, first));
}

TEST_F(Rules, OnlyTheLegacyStreamAndBlockingStreamsOrderEachOther) {
  const auto is_blocking = [&](StreamId id) { return id == blocking || id == per_thread; };
  for (const StreamId from : {one, other, legacy, blocking, per_thread}) {
    for (const StreamId to : {one, other, legacy, blocking, per_thread}) {
      const OpId first = launch(from);
      EXPECT_EQ(ordered(first, launch(to)),
                from == to || (from == legacy && is_blocking(to)) || (to == legacy && is_blocking(from)))
          << from.value << " then " << to.value;
    }
  }
}

TEST_F(Rules, TheLegacyStreamIgnoresOtherContexts) {
  const StreamId foreign = in_context(2).stream(StreamKind::blocking);
  const OpId first = launch(foreign);
  const OpId second = launch(legacy);
  EXPECT_FALSE(ordered(first, second));
  EXPECT_FALSE(ordered(second, launch(foreign)));
}

TEST_F(Rules, AStreamCreatedAfterLegacyWorkStillFollowsIt) {
  const OpId work = launch(legacy);
  EXPECT_TRUE(ordered(work, launch(stream(StreamKind::blocking))));
}

TEST_F(Rules, AnEventCallInTheLegacyStreamIsABarrier) {
  const OpId first = launch(blocking);
  record(event(), legacy);
  const OpId second = launch(per_thread);
  wait(legacy, event());
  EXPECT_TRUE(ordered(first, second));
  EXPECT_TRUE(ordered(second, launch(blocking)));
}

TEST_F(Rules, ASyncOfTheLegacyStreamCoversBlockingStreamsOnly) {
  const OpId covered = launch(blocking);
  const OpId uncovered = launch(one);
  sync(legacy);
  EXPECT_TRUE(awaited(covered));
  EXPECT_FALSE(awaited(uncovered));
}

TEST_F(Rules, ASyncOfABlockingStreamCoversLegacyWorkOnlyThroughWorkQueuedSince) {
  for (const StreamId synced : {blocking, per_thread}) {
    const OpId own = launch(synced);
    const OpId in_legacy = launch(legacy);
    sync(synced);
    EXPECT_TRUE(awaited(own));
    EXPECT_FALSE(awaited(in_legacy));
    launch(synced);
    sync(synced);
    EXPECT_TRUE(awaited(in_legacy));
  }
}

TEST_F(Rules, APrefetchOrAnAttachInTheLegacyStreamIsABarrier) {
  const OpId first = launch(blocking);
  fail(call("cuMemPrefetchAsync", BareCall{}, legacy), Result{1});
  EXPECT_FALSE(ordered(first, launch(per_thread)));
  call("cuMemPrefetchAsync", BareCall{}, legacy);
  EXPECT_TRUE(ordered(first, launch(per_thread)));
  EXPECT_FALSE(awaited(first));
}

TEST_F(Rules, OfTheLimitsOnlyTheStackSizeWaits) {
  const OpId work = launch(one);
  call("cuCtxSetLimit", SetLimit{CU_LIMIT_MALLOC_HEAP_SIZE, 1 << 20});
  EXPECT_FALSE(awaited(work));
  call("cuCtxSetLimit", SetLimit{CU_LIMIT_STACK_SIZE, 2048});
  EXPECT_TRUE(awaited(work));
}

TEST_F(Rules, AWaitOrdersLaterWorkAfterTheSnapshotAndTellsTheHostNothing) {
  const EventId done = event();
  const OpId before_record = launch(one);
  record(done, one);
  const OpId after_record = launch(one);
  const OpId before_wait = launch(other);
  wait(other, done);
  const OpId after_wait = launch(other);
  EXPECT_TRUE(ordered(before_record, after_wait));
  EXPECT_FALSE(ordered(after_record, after_wait));
  EXPECT_FALSE(ordered(before_record, before_wait));
  EXPECT_FALSE(awaited(before_record));
}

TEST_F(Rules, RecordingAgainReplacesTheSnapshotButNotForAnEarlierWait) {
  const EventId done = event();
  const OpId first = launch(one);
  record(done, one);
  wait(other, done);
  const OpId second = launch(blocking);
  record(done, blocking);
  EXPECT_FALSE(ordered(second, launch(other)));
  sync(done);
  EXPECT_TRUE(awaited(second));
  EXPECT_FALSE(awaited(first));
}

TEST_F(Rules, WaitsChainAndCrossContexts) {
  const StreamId foreign = in_context(2).stream();
  const OpId work = launch(one);
  join(other, one);
  join(foreign, other);
  EXPECT_TRUE(ordered(work, launch(foreign)));
}

TEST_F(Rules, AnEventThatWasNeverRecordedOrdersNothing) {
  const OpId work = launch(one);
  const EventId empty = event();
  wait(other, empty);
  sync(empty);
  EXPECT_FALSE(ordered(work, launch(other)));
}

TEST_F(Rules, AStreamSyncCoversThatStreamAndWhatItWaitsFor) {
  const OpId followed = launch(other);
  join(one, other);
  const OpId uncovered = launch(other);
  const OpId call = sync(one);
  EXPECT_TRUE(ordered(followed, call));
  EXPECT_FALSE(ordered(uncovered, call));
}

TEST_F(Rules, ElapsedTimeCoversBothEvents) {
  const std::vector events{event(), event()};
  const std::array work{launch(one), launch(other)};
  record(events[0], one);
  record(events[1], other);
  call("cuEventElapsedTime", Sync{SyncScope::event, events});
  EXPECT_TRUE(awaited(work[0]));
  EXPECT_TRUE(awaited(work[1]));
}

TEST_F(Rules, AFailedCallOrdersNothing) {
  const OpId work = launch(one);
  fail(sync(one), Result{600});
  fail(join(other, one), Result{400});
  EXPECT_FALSE(ordered(work, launch(other)));
}

TEST_F(Rules, DestroyingWaitsForNothingAndAContextSyncStillCoversTheWork) {
  const OpId work = launch(one);
  const EventId done = event();
  record(done, one);
  call("cuEventDestroy", EventCall{EventCall::Action::destroy, done});
  destroy(one);
  EXPECT_FALSE(awaited(work));
  sync_context();
  EXPECT_TRUE(awaited(work));
}

TEST_F(Rules, AContextSyncCoversEveryThreadButNoOtherContext) {
  const OpId foreign = launch(in_context(2).stream());
  const OpId own = on_thread(2).launch(one);
  in_context(1).on_thread(1).sync_context();
  EXPECT_TRUE(awaited(own));
  EXPECT_FALSE(awaited(foreign));
}

TEST_F(Rules, ASyncOrdersAnotherThreadOnlyOnceItHasReturned) {
  const OpId work = launch(one);
  const OpId waiting = on_thread(2).sync(one);
  const OpId during = on_thread(1).launch(other);
  const OpId queued_during = launch(one);
  return_now(waiting);
  EXPECT_FALSE(ordered(work, during));
  EXPECT_TRUE(awaited(work));
  EXPECT_FALSE(awaited(queued_during));
}

TEST_F(Rules, APlainCopyWaitsAccordingToItsMemory) {
  EXPECT_EQ(copy_waits(pageable(), device, CallMode::plain), Waits::for_earlier_work);
  EXPECT_EQ(copy_waits(pinned, device, CallMode::plain), Waits::for_itself);
  EXPECT_EQ(copy_waits(device, pageable(), CallMode::plain), Waits::for_itself);
  EXPECT_EQ(copy_waits(device, pinned, CallMode::plain), Waits::for_itself);
  EXPECT_EQ(copy_waits(device, device, CallMode::plain), Waits::for_nothing);
  EXPECT_EQ(copy_waits(pageable(), pinned, CallMode::plain), Waits::for_itself);
}

TEST_F(Rules, AnAsyncCopyWaitsOnlyToPageableMemoryOrWithinTheHost) {
  EXPECT_EQ(copy_waits(pageable(), device, CallMode::async), Waits::for_nothing);
  EXPECT_EQ(copy_waits(pinned, device, CallMode::async), Waits::for_nothing);
  EXPECT_EQ(copy_waits(device, pageable(), CallMode::async), Waits::for_itself);
  EXPECT_EQ(copy_waits(device, pinned, CallMode::async), Waits::for_nothing);
  EXPECT_EQ(copy_waits(device, device, CallMode::async), Waits::for_nothing);
  EXPECT_EQ(copy_waits(pinned, pinned, CallMode::async), Waits::for_itself);
}

TEST_F(Rules, ABatchWaitsForNothing) {
  const Copy batch{{{pageable(), device}, {device, pinned}}, CallMode::async, true};
  EXPECT_EQ(waits([&] { return call("cuMemcpyBatchAsync", batch, one); }), Waits::for_nothing);
}

TEST_F(Rules, OnlyAPlainMemsetOfPinnedMemoryWaits) {
  EXPECT_EQ(waits([&] { return memset(one, device, CallMode::plain); }), Waits::for_nothing);
  EXPECT_EQ(waits([&] { return memset(one, pinned, CallMode::plain); }), Waits::for_itself);
  EXPECT_EQ(waits([&] { return memset(one, pinned, CallMode::async); }), Waits::for_nothing);
}

TEST_F(Rules, SyncMemopsMakesCopiesAndMemsetsWait) {
  EXPECT_EQ(copy_waits(device, device, CallMode::synchronous), Waits::for_itself);
  EXPECT_EQ(waits([&] { return memset(one, device, CallMode::synchronous); }), Waits::for_itself);
}

TEST_F(Rules, AllocatingNeverWaitsAndFreeingDoesUnlessItIsFromAPool) {
  for (const auto kind : {MemoryKind::device, MemoryKind::pool, MemoryKind::pinned, MemoryKind::registered}) {
    const OpId work = launch(one);
    const Region region = alloc(kind);
    EXPECT_FALSE(awaited(work));
    free(region);
    EXPECT_EQ(awaited(work), kind != MemoryKind::pool);
  }
}

TEST_F(Rules, UnmappingDoesNotWait) {
  const OpId work = launch(one);
  call("cuMemUnmap", Free{MemoryKind::device, device.address, true});
  EXPECT_FALSE(awaited(work));
}

TEST_F(Rules, AStreamOrderedFreeTakesItsPlaceAndWaitsForNothingElse) {
  const OpId own = launch(one);
  const OpId foreign = launch(other);
  const OpId freed = free(device, one);
  EXPECT_TRUE(ordered(own, freed));
  EXPECT_FALSE(ordered(foreign, freed));
  EXPECT_FALSE(awaited(own));
}

TEST_F(Rules, TheStartOfAHostFunctionIsASyncForEveryThread) {
  const OpId before = launch(one);
  const OpId function = host_function(one);
  const OpId after = launch(one);
  EXPECT_FALSE(awaited(before));
  on_thread(2).start(function);
  on_thread(1);
  EXPECT_TRUE(awaited(before));
  EXPECT_FALSE(awaited(after));
}

TEST_F(Rules, WorkBehindAHostFunctionFollowsWhatTheHostKnewAtItsEnd) {
  const OpId function = host_function(one);
  const OpId behind = launch(one);
  start(function);
  const OpId known = launch(other);
  sync(other);
  const OpId unknown = launch(other);
  end(function);
  EXPECT_TRUE(ordered(known, behind));
  EXPECT_FALSE(ordered(unknown, behind));
}

TEST_F(Rules, ARunningHostFunctionHoldsTheLegacyStreamToo) {
  const OpId function = host_function(blocking);
  start(function);
  const OpId behind = launch(legacy);
  const OpId known = launch(other);
  sync(other);
  end(function);
  EXPECT_TRUE(ordered(known, behind));
}

}  // namespace
}  // namespace culprit::testing
