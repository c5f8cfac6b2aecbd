// What `fuzz` and `replay` conclude, on a pretend GPU whose outcome depends on the order of one pair.

#include <algorithm>

#include "checks.h"
#include "replay/model/schedule.h"
#include "replay/prove/fuzz.h"
#include "replay/prove/replay.h"
#include "report/report.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class Search : public ::testing::Test, protected TraceBuilder, protected Runner {
 protected:
  enum class Link { none, event, pinned_flag, pinned_word };

  // A producer and a consumer amid innocent work, and a readback both before and after them.
  void write_program(Link link, uint64_t seed = 0) {
    const std::vector streams{stream(), stream(), stream(), stream(), stream(), stream()};
    const Region device = alloc(MemoryKind::device, 4096);
    const auto read_back = [&] {
      const OpId download = copy(streams[1], device, pageable(4096));
      saw(download, download, Sighting::readback, "right");
    };
    const auto innocents = [&] {
      for (int count = 0; count < 20; ++count) {
        launch(streams[seeded_draw(seed, last().value) % streams.size()], "innocent");
      }
    };
    read_back();
    innocents();
    producer = launch(streams[0], "produce");
    if (link == Link::event) join(streams[1], streams[0]);
    if (link == Link::pinned_flag)
      call("cuStreamWriteValue32", Memset{alloc(MemoryKind::pinned, 4), 1, 4}, streams[0]);
    if (link == Link::pinned_word) memset(streams[0], alloc(MemoryKind::pinned, 4));
    innocents();
    consumer = consume_by_copy ? copy(streams[1], device, alloc(MemoryKind::device, 4096))
                               : launch(streams[1], "consume");
    innocents();
    if (recorded_fault) {
      fail(sync_context());
    } else {
      read_back();
    }
    if (ends_in_gap) gap("a graph");
    trace().path = folder / "app.culprit";
    model.emplace(build());
  }

  Outcome run(const Plan& plan) override {
    const std::vector<OpId> order = work_order(*model, schedule(*model, plan).value());
    Outcome outcome;
    for (const Readback& readback : model->readbacks()) outcome.readbacks.emplace_back(readback.recorded);
    ++runs;
    behave(std::ranges::find(order, consumer) < std::ranges::find(order, producer), outcome);
    if (outcome.fault) outcome.running = {consumer};
    if (outcome.fault && !recorded_fault) outcome.readbacks.back().reset();
    return outcome;
  }

  Report fuzzed() { return worded(model->trace(), fuzz({*model, *this}, {.runs = 30})); }
  Report replayed(const Plan& plan = {}) { return worded(model->trace(), replay({*model, *this}, plan)); }
  Plan flipping() const { return {.order = Order::sync, .waits = {{producer, consumer}}}; }

  // The pair is named, and its saved plan fails.
  void expect_race(const Report& report, OpId first, OpId second) {
    ASSERT_EQ(report.findings.size(), 1U);
    const Finding& finding = report.findings[0];
    EXPECT_EQ(finding.kind, FindingKind::race);
    ASSERT_EQ(finding.operations.size(), 2U);
    EXPECT_EQ(finding.operations[0].operation, first);
    EXPECT_EQ(finding.operations[1].operation, second);
    EXPECT_TRUE(has(finding.command, "--plan " + finding.plan));
    EXPECT_EQ(replayed(read_plan(finding.plan)).verdict, Verdict::found);
  }

  static void fault_if(bool condition, Outcome& outcome) {
    outcome.fault = condition ? illegal_address : Result{};
  }

  std::function<void(bool flipped, Outcome&)> behave = fault_if;
  bool consume_by_copy = false;
  bool recorded_fault = false;
  bool ends_in_gap = false;
  ScratchFolder folder;
  std::optional<Model> model;
  OpId producer;
  OpId consumer;
  uint64_t runs = 0;
};

constexpr Hash wrong{1, 1};

class SearchAmidInnocents : public Search, public ::testing::WithParamInterface<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Seeds, SearchAmidInnocents, ::testing::Range<uint64_t>(0, 8));

TEST_P(SearchAmidInnocents, FuzzShrinksAFaultToItsPair) {
  write_program(Link::none, GetParam());
  const Report report = fuzzed();
  ASSERT_NO_FATAL_FAILURE(expect_race(report, producer, consumer));
  EXPECT_LE(report.runs.value(), 6U);
  EXPECT_EQ(report.findings[0].error, illegal_address);
  EXPECT_TRUE(has(report.findings[0].fix, "with that wait: 0 of 5"));
  EXPECT_EQ(read_plan(report.findings[0].plan).waits, flipping().waits);
}

TEST_F(Search, FuzzFindsACopyThatReadsTooEarly) {
  consume_by_copy = true;
  write_program(Link::none);
  behave = [](bool flipped, Outcome& outcome) {
    if (flipped) outcome.readbacks.back() = wrong;
  };
  expect_race(fuzzed(), producer, consumer);
}

TEST_F(Search, AnOrderedPairIsClean) {
  write_program(Link::event);
  const Report report = fuzzed();
  EXPECT_EQ(report.verdict, Verdict::clean);
  EXPECT_EQ(report.runs, 30U);
  EXPECT_EQ(report.readbacks.same, 2U);
  EXPECT_EQ(replayed().verdict, Verdict::clean);
}

TEST_F(Search, APairThatAFlagOrdersIsANote) {
  write_program(Link::pinned_flag);
  const Report report = fuzzed();
  EXPECT_EQ(report.verdict, Verdict::clean);
  ASSERT_EQ(report.unproved.size(), 1U);
  EXPECT_TRUE(has(report.unproved[0].reason, "polling"));
}

TEST_F(Search, APairThatTheHostOnlyMayOrderByPollingIsInconclusive) {
  write_program(Link::pinned_word);
  const Report report = fuzzed();
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_TRUE(has(report.unproved.at(0).reason, "polling"));
}

TEST_F(Search, NoSeededReplayAccusesAPairThatTheHostMayOrderByPolling) {
  write_program(Link::pinned_word);
  for (uint64_t seed = 0; seed < 6; ++seed) {
    ASSERT_NE(replayed({.order = Order::seeded, .seed = seed}).verdict, Verdict::found) << "seed " << seed;
  }
}

TEST_F(Search, AReadbackThatVariesByItselfIsUnstableAndNoEvidence) {
  write_program(Link::none);
  behave = [&](bool, Outcome& outcome) { outcome.readbacks.back() = Hash{runs, 0}; };
  for (const Report& report : {fuzzed(), replayed()}) {
    EXPECT_EQ(report.verdict, Verdict::clean);
    EXPECT_EQ(report.readbacks.same, 1U);
    EXPECT_EQ(report.readbacks.unstable, 1U);
  }
}

TEST_F(Search, AControlUnlikeTheRecordingIsInconclusive) {
  write_program(Link::none);
  behave = [](bool flipped, Outcome& outcome) {
    outcome.readbacks.front() = wrong;
    fault_if(flipped, outcome);
  };
  for (const Report& report : {fuzzed(), replayed(), replayed(flipping())}) {
    EXPECT_EQ(report.verdict, Verdict::inconclusive);
    EXPECT_TRUE(has(report.doubts.at(0), "not faithful"));
  }
}

TEST_F(Search, AProgramThatPassedOnlyOutOfIssueOrderIsARace) {
  write_program(Link::none);
  behave = [](bool flipped, Outcome& outcome) { fault_if(!flipped, outcome); };
  expect_race(fuzzed(), consumer, producer);
}

TEST_F(Search, ARecordedFaultThatTheControlLacksIsTracedToItsPair) {
  recorded_fault = true;
  write_program(Link::none);
  EXPECT_EQ(replayed().verdict, Verdict::inconclusive);
  expect_race(fuzzed(), producer, consumer);
}

TEST_F(Search, ARecordedFaultThatNeverReturnsIsInconclusive) {
  recorded_fault = true;
  write_program(Link::event);
  EXPECT_EQ(fuzzed().verdict, Verdict::inconclusive);
}

TEST_F(Search, AFaultInEveryOrderIsAFaultAndNoRace) {
  recorded_fault = true;
  write_program(Link::none);
  behave = [](bool, Outcome& outcome) { fault_if(true, outcome); };
  for (const Report& report : {fuzzed(), replayed()}) {
    EXPECT_EQ(report.findings.at(0).kind, FindingKind::fault);
    EXPECT_EQ(report.findings.at(0).operations.at(0).operation, consumer);
  }
}

TEST_F(Search, AFaultInEveryOrderIsNoRaceWhenAReadbackIsUnlikeTheRecording) {
  recorded_fault = true;
  write_program(Link::event);
  behave = [](bool, Outcome& outcome) {
    outcome.readbacks.front() = wrong;
    fault_if(true, outcome);
  };
  const Report report = fuzzed();
  EXPECT_NE(report.verdict, Verdict::clean);
  for (const Finding& finding : report.findings) {
    EXPECT_NE(finding.kind, FindingKind::race) << finding.summary;
  }
}

TEST_F(Search, AFailureThatDoesNotRepeatIsInconclusive) {
  write_program(Link::none);
  bool failed = false;
  behave = [&](bool flipped, Outcome& outcome) {
    fault_if(flipped && !std::exchange(failed, true), outcome);
  };
  EXPECT_EQ(fuzzed().verdict, Verdict::inconclusive);
}

TEST_F(Search, ATimeoutProvesNothing) {
  write_program(Link::none);
  behave = [](bool flipped, Outcome& outcome) {
    if (flipped) outcome = {.timed_out = true};
  };
  for (const Report& report : {fuzzed(), replayed(flipping())}) {
    EXPECT_EQ(report.verdict, Verdict::inconclusive);
    EXPECT_TRUE(has(report.doubts.at(0), "did not finish in time"));
  }
}

TEST_F(Search, AControlThatTimesOutOrFaultsSometimesCannotTell) {
  write_program(Link::event);
  behave = [](bool, Outcome& outcome) { outcome = {.timed_out = true}; };
  EXPECT_THROW(fuzzed(), CannotTell);
  behave = [&](bool, Outcome& outcome) { fault_if(runs % 2 == 0, outcome); };
  const Report report = fuzzed();
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_TRUE(has(report.doubts.at(0), "in some runs only"));
}

TEST_F(Search, AGapIsNeverClean) {
  ends_in_gap = true;
  write_program(Link::event);
  EXPECT_EQ(fuzzed().verdict, Verdict::inconclusive);
  EXPECT_EQ(replayed().verdict, Verdict::inconclusive);
}

TEST_F(Search, WhatPrecedesAGapIsStillChecked) {
  ends_in_gap = true;
  write_program(Link::none);
  expect_race(fuzzed(), producer, consumer);
}

TEST_F(Search, ReplayRefusesAnOrderThatTheProgramRulesOut) {
  write_program(Link::event);
  EXPECT_TRUE(has(rejection([&] { replayed(flipping()); }), "waits: they ask for an order"));
  EXPECT_EQ(runs, 0U);
}

}  // namespace
}  // namespace culprit::testing
