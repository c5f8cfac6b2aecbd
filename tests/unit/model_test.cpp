// What of a trace is replayed, and with which bytes.

#include <algorithm>

#include "checks.h"
#include "replay/model/schedule.h"
#include "replay/model/validate.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class Modelling : public ::testing::Test, protected TraceBuilder {
 protected:
  void expect_cut(OpId at, std::string_view reason) {
    const Model model(build());
    ASSERT_TRUE(model.cut());
    EXPECT_EQ(model.cut()->operation, at);
    EXPECT_TRUE(has(model.cut()->reason, reason));
    EXPECT_EQ(model.operations().size(), at.value - 1);
    EXPECT_FALSE(model.runs(at));
    EXPECT_FALSE(model.recorded_fault());
    EXPECT_TRUE(schedule(model, {}));
  }

  std::optional<Hash> bytes_sent(OpId upload) {
    const Model model(build());
    return model.host_sources().bytes_for(model.trace()[upload], 0);
  }

  StreamId one = stream();
  StreamId other = stream();
  Region device = alloc(MemoryKind::device, 8);
  Region pinned = alloc(MemoryKind::pinned, 8);
  Hash as_queued = hash_of(bytes_of(std::string(8, '\0')));
  Hash as_changed = hash_of(bytes_of("changed."));
};

TEST_F(Modelling, AGapCutsTheReplayAndHidesALaterFault) {
  launch(one);
  const OpId at = gap("a graph");
  fail(sync(one));
  expect_cut(at, "a graph");
}

TEST_F(Modelling, AGapThatFailedCutsNothing) {
  fail(gap("a graph"), Result{1});
  const OpId work = launch(one);
  EXPECT_TRUE(Model(build()).runs(work));
}

TEST_F(Modelling, MissingCodeCutsTheReplay) {
  const OpId at = launch(one, "hidden");
  trace().kernels.begin()->second.code = {};
  expect_cut(at, "the code of hidden was not recorded");
}

TEST_F(Modelling, UnrecordedMemoryCutsTheReplay) {
  expect_cut(memset(one, {Address{0x1000}, Space::device, 8}), "memory that was not recorded");
}

TEST_F(Modelling, ACallThatReturnedAfterTheCutProvesNothing) {
  const OpId download = copy(one, device, pinned);
  const OpId waiting = saw(on_thread(2).sync(one), download, Sighting::readback, "result..");
  on_thread(1).gap("a graph");
  return_now(waiting);
  EXPECT_TRUE(Model(build()).readbacks().empty());
}

TEST_F(Modelling, AFatalErrorEndsTheReplayWithoutACut) {
  const OpId before = launch(one);
  fail(sync(one));
  const OpId after = gap("never reached");
  const Model model(build());
  EXPECT_EQ(model.recorded_fault(), illegal_address);
  EXPECT_FALSE(model.cut());
  EXPECT_TRUE(model.runs(before));
  EXPECT_FALSE(model.runs(after));
}

TEST_F(Modelling, ALaunchThatReturnedItsOwnFaultIsReplayed) {
  const OpId refused = fail(launch(one), Result{701});
  const OpId blocking = fail(launch(one));
  const Model model(build());
  EXPECT_FALSE(model.runs(refused));
  EXPECT_TRUE(model.runs(blocking));
}

TEST_F(Modelling, NothingRunsBehindAHostFunctionThatNeverEnded) {
  const OpId before = launch(one);
  start(host_function(one));
  launch(one);
  join(other, one);
  launch(other);
  const Model model(build());
  EXPECT_EQ(work_order(model, schedule(model, {}).value()), std::vector{before});
}

TEST_F(Modelling, ReusedPoolMemoryWaitsForItsFreeInEveryOrderWithoutBeingAnEdge) {
  const Region first = alloc(MemoryKind::pool, 8, one);
  const OpId old_use = memset(one, first);
  free(first, one);
  call("cuMemAllocAsync", Alloc{MemoryKind::pool, first.extent()}, other);
  const OpId new_use = memset(other, first);
  const Model model(build());
  EXPECT_FALSE(model.precedence().ordered(old_use, new_use));
  for (uint64_t seed = 0; seed < 12; ++seed) {
    EXPECT_EQ(work_order(model, schedule(model, {.order = Order::seeded, .seed = seed}).value()),
              (std::vector{old_use, new_use}));
  }
}

TEST_F(Modelling, APlanMustFitItsTrace) {
  const OpId work = launch(one);
  const OpId not_queued = sync(one);
  const Model model(build());
  EXPECT_TRUE(has(rejection([&] { validate(model, {.trace = TraceId{1}}); }), "trace: it belongs to"));
  EXPECT_TRUE(has(rejection([&] { validate(model, {.waits = {{work, not_queued}}}); }), "waits: #6 is not"));
  EXPECT_TRUE(has(rejection([&] { validate(model, {.control = {.waits = {{OpId{99}, work}}}}); }),
                  "control_waits: #99"));
}

TEST_F(Modelling, WhatAPlanChangesMustBeInItsTrace) {
  const OpId work = launch(one);
  const OpId unchanged = copy(one, pinned, device);
  const OpId changed = copy(one, pinned, device);
  const OpId witness = saw(sync(one), changed, Sighting::changed_source, "changed.");
  const Model model(build());
  const auto refusal = [&](const Changes& changes) {
    return rejection([&] { validate(model, {.changes = changes}); });
  };
  EXPECT_NO_THROW(validate(model, {.changes = {.overwrites = {{work, {device.extent()}}},
                                               .late_sources = {changed},
                                               .jitter = {{work}}}}));
  EXPECT_TRUE(has(refusal({.overwrites = {{witness, {device.extent()}}}}), "overwrites: #8 is not work"));
  for (const Range range : {pinned.extent(), Range{device.address + 1, 8}}) {
    EXPECT_TRUE(has(refusal({.overwrites = {{work, {range}}}}), "not within one device allocation"));
  }
  EXPECT_TRUE(has(refusal({.late_sources = {unchanged}}), "late_sources: #6 is not a copy whose source"));
  EXPECT_TRUE(has(refusal({.jitter = {{changed}}}), "jitter: #7 is not a launch"));
}

TEST_F(Modelling, ASourceThatOnlyTheHostChangedIsSentAsQueued) {
  launch(one, "unrelated", {device.address});
  const OpId upload = copy(one, pinned, device);
  saw(sync(one), upload, Sighting::changed_source, "changed.");
  EXPECT_EQ(bytes_sent(upload), as_queued);
}

TEST_F(Modelling, ASourceThatAPendingCopyFillsIsLeftToTheReplay) {
  copy(other, device, pinned);
  join(one, other);
  EXPECT_EQ(bytes_sent(copy(one, pinned, device)), std::nullopt);
}

TEST_F(Modelling, ASourceThatTheHostHadBackIsSentAsQueued) {
  copy(one, device, pinned);
  sync(one);
  EXPECT_EQ(bytes_sent(copy(one, pinned, device)), as_queued);
}

TEST_F(Modelling, ASourceThatAnUnorderedCopyWritesIsSentAsQueued) {
  copy(other, device, pinned);
  EXPECT_EQ(bytes_sent(copy(one, pinned, device)), as_queued);
}

TEST_F(Modelling, ASourceThatAKernelFillsIsSentAsItWasLater) {
  launch(one, "fill", {pinned.address});
  const OpId upload = copy(one, pinned, device);
  saw(sync(one), upload, Sighting::changed_source, "changed.");
  EXPECT_EQ(bytes_sent(upload), as_changed);
}

TEST_F(Modelling, ASourceThatAHostFunctionFillsIsSentAsItLeftIt) {
  const OpId function = host_function(one);
  start(function);
  const OpId upload = copy(one, pinned, device);
  saw(end(function), upload, Sighting::changed_source, "changed.");
  EXPECT_EQ(bytes_sent(upload), as_changed);
}

TEST_F(Modelling, AReadbackThatAHostFunctionEditsInPlaceIsSentAsItLeftIt) {
  const OpId download = copy(one, device, pinned);
  const OpId function = host_function(one);
  const OpId upload = copy(one, pinned, device);
  saw(start(function), download, Sighting::readback, "arrived.");
  saw(end(function), upload, Sighting::changed_source, "changed.");
  EXPECT_EQ(bytes_sent(upload), as_changed);
}

}  // namespace
}  // namespace culprit::testing
