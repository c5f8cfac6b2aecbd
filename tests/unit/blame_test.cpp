// Whom `explain` accuses of a fault.

#include "checks.h"
#include "diagnose/explain.h"
#include "report/report.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class Blaming : public ::testing::Test, protected TraceBuilder {
 protected:
  Report explained() { return worded(trace(), explain(trace())); }

  using Ids = std::vector<OpId>;

  OpId work(StreamId in, const std::vector<Address>& arguments = {}) {
    return leave_breadcrumb(launch(in, "kernel", arguments));
  }
  Ids with_role(Role role) {
    const Report report = explained();
    Ids ids;
    for (const Involved& involved : report.findings.at(0).operations) {
      if (involved.role == role) ids.push_back(involved.operation);
    }
    return ids;
  }

  StreamId one = stream();
  StreamId other = stream();
};

TEST_F(Blaming, TheFirstUnfinishedOperationIsGuiltyIfItIsAlone) {
  const OpId finished = work(one);
  const OpId unfinished = work(one);
  work(one);
  join(other, one);
  work(other);
  const OpId surfaced = saw_finished(fail(sync(other)), finished);
  const Ids echoes{fail(sync_context()), fail(launch(one))};
  EXPECT_EQ(with_role(Role::guilty), Ids{unfinished});
  EXPECT_EQ(with_role(Role::surfaced), Ids{surfaced});
  EXPECT_EQ(with_role(Role::echo), echoes);
  EXPECT_TRUE(has(explained().findings[0].summary, "surfaced 2 launches later in cuStreamSynchronize"));
}

TEST_F(Blaming, SeveralAreRankedAndNoneIsGuilty) {
  const Region freed = alloc();
  const Region live = alloc();
  free(freed);
  const OpId fill = leave_breadcrumb(memset(stream(), live));
  const OpId ordinary = work(one, {live.address});
  const OpId stale = work(other, {live.address, freed.address + 16});
  fail(sync_context());
  EXPECT_EQ(with_role(Role::candidate), (Ids{stale, ordinary, fill}));
  EXPECT_EQ(with_role(Role::guilty), Ids{});
}

TEST_F(Blaming, AnAddressThatWasAllocatedAgainIsNotStale) {
  const Region region = alloc();
  free(region);
  call("cuMemAlloc", Alloc{MemoryKind::device, region.extent()});
  const Ids in_order{work(one), work(other, {region.address})};
  fail(sync_context());
  EXPECT_EQ(with_role(Role::candidate), in_order);
}

TEST_F(Blaming, KernelsWithNoBreadcrumbBetweenThemAreAllCandidates) {
  launch(other);
  sync(other);
  const Ids chained{launch(one), work(one)};
  work(one);
  fail(sync(one));
  EXPECT_EQ(with_role(Role::candidate), chained);
}

TEST_F(Blaming, ABlockingLaunchIsGuiltyOfItsOwnFault) {
  const OpId finished = work(one);
  const OpId blocking = saw_finished(fail(launch(one)), finished);
  EXPECT_EQ(with_role(Role::guilty), Ids{blocking});
}

TEST_F(Blaming, ALaunchThatOnlyMetTheErrorIsInnocent) {
  const OpId unfinished = work(one);
  fail(launch(other));
  EXPECT_EQ(with_role(Role::guilty), Ids{unfinished});
}

TEST_F(Blaming, TheErrorSurfacesInTheCallThatReturnsFirst) {
  work(one);
  const OpId slow = fail(on_thread(2).sync(one));
  const OpId fast = fail(on_thread(1).sync_context());
  return_now(slow);
  EXPECT_EQ(with_role(Role::surfaced), Ids{fast});
  EXPECT_EQ(with_role(Role::echo), Ids{slow});
}

TEST_F(Blaming, NobodyIsGuiltyWhereAGapMayHideWork) {
  gap("an unknown call");
  const OpId unfinished = work(one);
  fail(sync(one));
  EXPECT_EQ(with_role(Role::candidate), Ids{unfinished});
}

TEST_F(Blaming, WorkBehindAHostFunctionThatIsStillRunningIsInnocent) {
  start(host_function(one));
  work(one);
  const OpId unfinished = work(other);
  fail(sync(other));
  EXPECT_EQ(with_role(Role::guilty), Ids{unfinished});
}

TEST_F(Blaming, AnOrdinaryErrorIsANote) {
  work(one);
  fail(launch(one), Result{701});
  const Report report = explained();
  EXPECT_EQ(report.verdict, Verdict::no_fault);
  EXPECT_TRUE(has(report.notes.at(0), "cudaErrorLaunchOutOfResources"));
}

TEST_F(Blaming, PointersRankFreedThenFreedInFlightThenUnknown) {
  const Region freed = alloc();
  const Region pooled = alloc(MemoryKind::pool, 256, one);
  const Region live = alloc();
  free(freed);
  trace().host_memory.ranges = {{{Address{0x5500'0000'0000}, 4096}, HostRange::Use::heap}};
  const OpId iterators = work(stream(), {live.address, live.extent().end(), Address{12345}});
  const OpId stray = work(stream(), {live.address + (1 << 24)});
  const OpId overtaken = work(other, {pooled.address});
  free(pooled, one);
  const OpId stale = work(stream(), {freed.address});
  fail(sync_context());
  EXPECT_EQ(with_role(Role::candidate), (Ids{stale, overtaken, stray, iterators}));
  const Report report = explained();
  EXPECT_TRUE(has(report.findings[0].operations[1].remark, "freed without waiting for it"));
  EXPECT_TRUE(has(report.findings[0].operations[2].remark, "lies in no allocation"));
  EXPECT_EQ(report.findings[0].operations[3].remark, "");
}

TEST_F(Blaming, AFreeThatFollowsTheKernelInItsStreamIsNoReason) {
  const Region pooled = alloc(MemoryKind::pool, 256, one);
  work(one, {pooled.address});
  free(pooled, one);
  fail(sync(one));
  EXPECT_EQ(explained().findings[0].operations[0].remark, "");
}

TEST_F(Blaming, AnInjectedErrorAccusesNoKernel) {
  work(one);
  const OpId injected = fail(launch(other), Result{715});
  (*this)[injected].injected = {Injection::Effect::sticky, "on=launch,do=sticky:715"};
  const OpId echo = fail(sync(one), Result{715});
  EXPECT_EQ(with_role(Role::injected), Ids{injected});
  EXPECT_EQ(with_role(Role::echo), Ids{echo});
  EXPECT_EQ(with_role(Role::guilty), Ids{});
}

TEST_F(Blaming, AFatalCodeThatWasInjectedOnceHidesNoRealFault) {
  (*this)[fail(launch(one))].injected = {Injection::Effect::error, "on=launch,count=1,do=error:700"};
  const OpId unfinished = work(one);
  (*this)[fail(sync(one))].injected = {Injection::Effect::fault, "on=sync,do=trap"};
  EXPECT_EQ(with_role(Role::guilty), Ids{unfinished});
}

TEST_F(Blaming, OfBlockingLaunchesThatOverlapNoneIsGuilty) {
  const Ids both{fail(on_thread(2).launch(one)), fail(on_thread(1).launch(other))};
  return_now(both[0]);
  EXPECT_EQ(with_role(Role::candidate), both);
}

TEST_F(Blaming, AnInjectedFaultThatHadNotStartedExcusesNobody) {
  const OpId unfinished = work(one);
  const OpId behind = work(one);
  (*this)[behind].injected = {Injection::Effect::fault, "on=launch,do=trap"};
  const OpId surfaced = fail(sync(one));
  EXPECT_EQ(with_role(Role::guilty), Ids{unfinished});
  saw_finished(surfaced, unfinished);
  EXPECT_EQ(with_role(Role::injected), Ids{behind});
}

TEST_F(Blaming, RunningOutOfMemoryFollowsFromAFailureOnlyIfThatLeftMemoryBehind) {
  for (const bool leaks : {false, true}) {
    TraceBuilder b;
    const StreamId stream = b.stream();
    const Region scratch = b.alloc();
    const OpId failure = b.fail(b.launch(stream), Result{701});
    if (!leaks) b.free(scratch);
    b.alloc();
    b.fail(b.last(), out_of_memory);
    const std::vector<std::string> notes = worded(b.trace(), explain(b.trace())).notes;
    EXPECT_TRUE(has(notes.front(), "cudaErrorLaunchOutOfResources"));
    EXPECT_EQ(static_cast<bool>(has(notes.back(), std::format("follows from #{}", failure))), leaks);
  }
}

TEST_F(Blaming, TheLastFailedAllocationsAreListedWithAFault) {
  alloc(MemoryKind::device, 2 << 20);
  fail(last(), out_of_memory);
  work(one);
  fail(sync(one));
  EXPECT_TRUE(
      has(explained().findings[0].facts.at(0).text, "of 2 MiB failed with cudaErrorMemoryAllocation"));
}

TEST_F(Blaming, NoWorkIsNotClean) { EXPECT_EQ(explained().verdict, Verdict::inconclusive); }

}  // namespace
}  // namespace culprit::testing
