// What is said of a process that does not get on.

#include "checks.h"
#include "diagnose/stragglers.h"
#include "interpose/alarm/stalls.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t second = 1'000'000'000;

class Standings : public ::testing::Test, protected TraceBuilder {
 protected:
  OpId work(StreamId in, const std::string& kernel = "kernel") {
    return leave_breadcrumb(launch(in, kernel));
  }
  Status sample(std::vector<BusyStream> streams) {
    return {.nanoseconds = 5 * second, .tick = (*this)[last()].returned, .streams = std::move(streams)};
  }
  std::vector<Unfinished> unfinished(const Status& status) {
    return standing_of(trace(), status, 9s).streams;
  }

  StreamId one = stream();
  StreamId other = stream();
};

TEST_F(Standings, EachStreamHasItsOldestUnfinishedOperationAndWhatHoldsItUp) {
  const Tick reached = (*this)[work(one)].returned;
  const OpId stuck = work(one);
  (*this)[stuck].nanoseconds = 2 * second;
  work(one);
  work(stream());
  join(other, one);
  const OpId held = work(other);
  const auto streams = unfinished(sample({{one, reached}, {other}}));
  ASSERT_EQ(streams.size(), 2);
  EXPECT_EQ(streams[0].operation.id, stuck);
  EXPECT_EQ(streams[0].age, 7s);
  EXPECT_EQ(streams[0].queued_behind, 1);
  EXPECT_FALSE(streams[0].waits_for);
  EXPECT_EQ(streams[1].operation.id, held);
  EXPECT_EQ(streams[1].waits_for, stuck);
}

TEST_F(Standings, WhatCameAfterTheSampleIsNotCalledUnfinished) {
  work(one);
  Status status = sample({{one}});
  const OpId wait = sync(one);
  status.calls.push_back({.thread = ThreadId{1}, .entered = (*this)[wait].entered});
  work(other);
  const Standing standing = standing_of(trace(), status, 9s);
  EXPECT_TRUE(standing.streams.empty());
  EXPECT_TRUE(standing.threads.empty());
}

TEST_F(Standings, AHostFunctionHoldsItsStreamAndAChainedLaunchIsInDoubt) {
  const OpId function = host_function(one);
  start(function);
  const OpId chained = launch(other);
  const auto streams = unfinished(sample({}));
  ASSERT_EQ(streams.size(), 2);
  EXPECT_EQ(streams[0].operation.id, function);
  EXPECT_FALSE(streams[0].may_have_finished);
  EXPECT_EQ(streams[1].operation.id, chained);
  EXPECT_TRUE(streams[1].may_have_finished);
}

TEST_F(Standings, AKilledProcessShowsOnlyWhatHadStoodStill) {
  const OpId stuck = work(one);
  work(other);
  const Standing standing = standing_of(trace(), sample({{one, {}, second}, {other, {}, 5 * second}}), {});
  EXPECT_EQ(standing.state, ProcessState::killed);
  ASSERT_EQ(standing.streams.size(), 1);
  EXPECT_EQ(standing.streams[0].operation.id, stuck);
  EXPECT_EQ(standing.streams[0].age, 5s);
}

TEST_F(Standings, ACollectiveThatHasNotStartedWaitsForNoPeer) {
  work(one, "slow");
  join(other, one);
  work(other, "ncclDevKernel_AllReduce");
  const Rank rank = rank_of(trace(), standing_of(trace(), sample({{one}, {other}}), 9s));
  EXPECT_EQ(rank.stalled_in, "slow");
  EXPECT_FALSE(rank.in_collective);
}

// An empty name is a rank with nothing in flight.
std::vector<size_t> behind_among(const std::vector<std::string>& kernels) {
  std::vector<Rank> ranks;
  ranks.reserve(kernels.size());
  for (const std::string& kernel : kernels) {
    ranks.push_back({.standing = {.has_queued_work = true},
                     .stalled_in = kernel,
                     .in_collective = kernel.starts_with("nccl")});
  }
  return find_stragglers(ranks).behind;
}

TEST(Stragglers, AreThoseOutsideACollectiveOrUnlikeMostOthers) {
  using Places = std::vector<size_t>;
  EXPECT_EQ(behind_among({"ncclA", "slow"}), Places{1});
  EXPECT_EQ(behind_among({"", "ncclA", "ncclB", "slow"}), (Places{0, 3}));
  EXPECT_EQ(behind_among({"ncclA", "ncclB", "ncclA"}), Places{1});
  EXPECT_EQ(behind_among({"reduce", "reduce", ""}), Places{2});
  EXPECT_EQ(behind_among({"ncclA", "ncclA"}), Places{});
  EXPECT_EQ(behind_among({"ncclA", "ncclB"}), Places{});
  EXPECT_EQ(behind_among({"slow", ""}), Places{});
  EXPECT_EQ(behind_among({"", ""}), Places{});
}

struct Tally {
  uint64_t writes = 0;
  std::vector<uint64_t> reports;
};

// One sample a second.
Tally follow(uint64_t seconds, const std::function<Status(uint64_t)>& status_at) {
  Stalls stalls(60s);
  Tally tally;
  for (uint64_t now = 0; now < seconds; ++now) {
    Status status = status_at(now);
    status.nanoseconds = now * second;
    const Stalls::Due due = stalls.follow(status);
    tally.writes += due.write ? 1 : 0;
    if (due.report) tally.reports.push_back(now);
  }
  return tally;
}

TEST(Stalls, ADayOfOneHangIsReportedOnceAndWrittenSeldom) {
  const Tally tally = follow(
      86'400, [](uint64_t) { return Status{.streams = {{StreamId{1}}}, .calls = {{.entered = Tick{1}}}}; });
  EXPECT_EQ(tally.reports, std::vector<uint64_t>{60});
  EXPECT_LT(tally.writes, 100);
  EXPECT_EQ(follow(1000, [](uint64_t) { return Status{}; }).writes, 1);
}

TEST(Stalls, ALongWaitIsNoHangWhileTheGpuGetsOn) {
  const auto status_at = [](uint64_t now) {
    return Status{.streams = {{StreamId{1}, Tick{std::min<uint64_t>(now / 50, 4)}}},
                  .calls = {{.entered = Tick{1}}}};
  };
  EXPECT_EQ(follow(400, status_at).reports, std::vector<uint64_t>{260});
}

TEST(Stalls, AKernelThatNeverEndsDoesNotHideALaterHang) {
  const auto status_at = [](uint64_t now) {
    Status status{.streams = {{StreamId{1}}}};
    if (now >= 100) status.calls.push_back({.entered = Tick{9}});
    return status;
  };
  EXPECT_EQ(follow(400, status_at).reports, (std::vector<uint64_t>{60, 160}));
}

}  // namespace
}  // namespace culprit::testing
