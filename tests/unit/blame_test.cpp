// Whom `explain` accuses of a fault.

#include "checks.h"
#include "diagnose/explain.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class Blaming : public ::testing::Test, protected TraceBuilder {
 protected:
  using Ids = std::vector<OpId>;

  OpId work(StreamId in, const std::vector<Address>& arguments = {}) {
    return leave_breadcrumb(launch(in, "kernel", arguments));
  }
  Ids with_role(Role role) {
    const Report report = explain(trace());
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
  EXPECT_TRUE(has(explain(trace()).findings[0].summary, "surfaced 2 launches later in cuStreamSynchronize"));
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
  const Report report = explain(trace());
  EXPECT_EQ(report.verdict(), Verdict::clean);
  EXPECT_TRUE(has(report.notes.at(0), "cudaErrorLaunchOutOfResources"));
}

TEST_F(Blaming, NoWorkIsNotClean) { EXPECT_EQ(explain(trace()).verdict(), Verdict::inconclusive); }

}  // namespace
}  // namespace culprit::testing
