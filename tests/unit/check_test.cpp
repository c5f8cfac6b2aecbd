// What `check` concludes, on a pretend GPU whose outcomes follow from each plan's real schedule.

#include "replay/prove/check.h"

#include <algorithm>

#include "checks.h"
#include "replay/model/footprint_file.h"
#include "replay/model/schedule.h"
#include "replay/model/validate.h"
#include "replay/prove/control.h"
#include "replay/prove/fuzz.h"
#include "report/report.h"
#include "tests/support/files.h"
#include "tests/support/measured_program.h"

namespace culprit::testing {
namespace {

class Check : public ::testing::Test, protected MeasuredProgram, protected Runner {
 protected:
  Check() { trace().path = folder / "app.culprit"; }

  Outcome run(const Plan& plan) override {
    if (runs++ >= most_runs) throw OutOfTime();
    // The worker gets each plan as a file would hold it.
    EXPECT_EQ(parse_plan(to_json(plan)), plan);
    validate(model(), plan);
    if (plan.is<task::Experiments>()) return experimented(plan);
    order = work_order(model(), schedule(model(), plan).value());
    Outcome outcome{.readbacks = blank_footprints(model()).readbacks};
    if (goes_wrong(plan)) {
      outcome.fault = fault;
      outcome.readbacks.at(0) = fault ? std::nullopt : std::optional(Hash{1, 1});
      if (fault) outcome.running = {consumer};
    }
    footprints().readbacks = outcome.readbacks;
    if (plan.is<task::Measure>() && can_measure) outcome.footprints = serialize(footprints(), model());
    return outcome;
  }

  // Each experiment does harm if the whole replay that makes the same change goes wrong.
  Outcome experimented(const Plan& plan) {
    using enum Experiment::Change;
    Outcome outcome{.readbacks = footprints().readbacks};
    for (const Experiment& experiment : *plan.as<task::Experiments>()) {
      Plan whole{.order = Order::sync, .memory = plan.memory};
      if (experiment.change <= other_write)
        whole.waits = {
            {std::min(experiment.at, experiment.other), std::max(experiment.at, experiment.other)}};
      if (experiment.change == unwritten)
        whole.changes.overwrites = {{experiment.at, experiment.bytes[0], experiment.poison}};
      if (experiment.change == late_source) whole.changes.late_sources = {experiment.at};
      if (experiment.change == jitter) whole.changes.jitter.launches = {experiment.at};
      order = work_order(model(), schedule(model(), whole).value());
      outcome.effects.push_back(
          {.reach = goes_wrong(whole) ? harm : Reach::same_output, .at = experiment.at});
    }
    return outcome;
  }

  bool ran_before(OpId first, OpId second) const {
    return std::ranges::find(order, first) < std::ranges::find(order, second);
  }

  void write_pair(bool joined = false) {
    producer = kernel(one, "produce", {writing(data)});
    if (joined) join(other, one);
    consumer = kernel(other, "consume", {reading(data), writing(result)});
    read_back(other, result);
    goes_wrong = [this](const Plan&) { return ran_before(consumer, producer); };
  }

  // The host sizes a launch by a count that it read back, and the launch overruns.
  void write_append() {
    footprint(kernel(one, "append", {updating(data)})).may_vary = true;
    read_back(one, data);
    consumer = kernel(one, "consume", {reading(data), writing(part(result, 0, 260))});
  }

  Report checked(const std::function<bool(OpId)>& in_scope = [](OpId) { return true; }) {
    return worded(model().trace(), check({model(), *this}, {in_scope}));
  }
  Report fuzzed() { return worded(model().trace(), fuzz({model(), *this}, {.runs = 10})); }

  static Finding only_finding(const Report& report, FindingKind kind, const std::vector<OpId>& operations) {
    EXPECT_EQ(report.findings.size(), 1U);
    const Finding& finding = report.findings.at(0);
    EXPECT_EQ(name_of(finding.kind), name_of(kind));
    std::vector<OpId> named;
    named.reserve(finding.operations.size());
    for (const Involved& involved : finding.operations) named.push_back(involved.operation);
    EXPECT_EQ(named, operations);
    EXPECT_TRUE(finding.reproduced);
    return finding;
  }

  void expect_plan_fails_and_its_control_passes(const Finding& finding) {
    const Plan plan = read_plan(finding.plan);
    EXPECT_TRUE(is_exactly_as_recorded(model(), run(control_of(plan))));
    EXPECT_FALSE(is_exactly_as_recorded(model(), run(plan)));
  }

  static void expect_only_a_note(const Report& report, FindingKind kind, std::string_view why) {
    EXPECT_EQ(report.verdict, Verdict::clean);
    ASSERT_EQ(report.unproved.size(), 1U);
    EXPECT_EQ(report.unproved[0].suspect.kind, kind);
    EXPECT_TRUE(has(report.unproved[0].reason, why));
  }

  // When it does, the first readback is wrong, or the consumer meets `fault` if that is set.
  std::function<bool(const Plan&)> goes_wrong = [](const Plan&) { return false; };
  Result fault;
  Reach harm = Reach::readback;
  bool can_measure = true;
  uint64_t most_runs = UINT64_MAX;
  uint64_t runs = 0;
  std::vector<OpId> order;

  ScratchFolder folder;
  StreamId one = stream();
  StreamId other = stream();
  Region data = zeroed();
  Region result = zeroed();
  OpId producer;
  OpId consumer;
};

TEST_F(Check, ProvesARaceAndTestsItsFix) {
  write_pair();
  const Finding finding = only_finding(checked(), FindingKind::race, {producer, consumer});
  EXPECT_TRUE(has(finding.summary, "consume reads 256 bytes that produce writes"));
  EXPECT_TRUE(has(finding.facts.back().text, "in 5 of 5 replays; in the order of issue: 0 of 5"));
  EXPECT_TRUE(has(finding.fix, "make stream 2 wait"));
  EXPECT_TRUE(has(finding.fix, "(with that wait: 0 of 5)"));
  expect_plan_fails_and_its_control_passes(finding);
}

TEST_F(Check, SaysWhenTheFixIsNotEnough) {
  write_pair();
  goes_wrong = [&](const Plan& plan) {
    return ran_before(consumer, producer) || plan.order == Order::seeded;
  };
  EXPECT_TRUE(has(checked().findings.at(0).fix, "5 of 5, so more is missing"));
}

TEST_F(Check, AnOrderedPairIsCleanAndItsFootprintsAreSaved) {
  write_pair(true);
  const Report report = checked();
  EXPECT_EQ(report.verdict, Verdict::clean);
  EXPECT_EQ(report.conclusion, "there were no suspects");
  EXPECT_TRUE(load_footprints(model()) == footprints());
}

TEST_F(Check, AHarmlessRaceIsANote) {
  write_pair();
  goes_wrong = [](const Plan&) { return false; };
  expect_only_a_note(checked(), FindingKind::race, "leaves its output the same");
}

TEST_F(Check, AFlipThatZerosHideIsTriedWithAnotherFill) {
  write_pair();
  goes_wrong = [&](const Plan& plan) { return ran_before(consumer, producer) && plan.memory.fill != 0; };
  expect_plan_fails_and_its_control_passes(only_finding(checked(), FindingKind::race, {producer, consumer}));
}

TEST_F(Check, AReadbackThatFlowsFromAtomicsIsNoEvidence) {
  write_pair();
  footprint(producer).may_vary = true;
  harm = Reach::noise;
  // The pair does conflict, so neither is the program called clean.
  const Report report = checked();
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  ASSERT_EQ(report.unproved.size(), 1U);
  EXPECT_TRUE(has(report.unproved[0].reason, "lost among results that vary"));
}

TEST_F(Check, AFaultIsEvidenceEvenAmidAtomics) {
  write_pair();
  footprint(producer).may_vary = true;
  fault = illegal_address;
  EXPECT_EQ(only_finding(checked(), FindingKind::race, {producer, consumer}).error, illegal_address);
}

TEST_F(Check, ARaceCountsOnlyIfOneOfItsSidesIsInScope) {
  write_pair();
  only_finding(checked([&](OpId id) { return id == producer; }), FindingKind::race, {producer, consumer});
  EXPECT_EQ(checked([&](OpId id) { return id > consumer; }).verdict, Verdict::clean);
}

TEST_F(Check, ForkedStreamsFromOneSiteGiveOneFinding) {
  std::vector<OpId> forks(4);
  for (uint64_t index = 0; index < forks.size(); ++index) {
    forks[index] = kernel(stream(), "fill", {writing(part(data, index * 64, 64))});
  }
  const OpId download = read_back(one, data);
  goes_wrong = [&](const Plan&) {
    return std::ranges::any_of(forks, [&](OpId fork) { return ran_before(download, fork); });
  };
  const Finding finding = only_finding(checked(), FindingKind::race, {forks[0], download});
  EXPECT_EQ(finding.count, 4U);
  EXPECT_TRUE(has(finding.fix, "wherever these lines meet (with that wait: 0 of 5)"));
}

TEST_F(Check, AStrayAccessIsAFindingWhileTheReplayIsFaithful) {
  write_append();
  const Finding finding =
      only_finding(checked(), FindingKind::out_of_bounds, {consumer, model().allocations()[1].made_by});
  EXPECT_TRUE(has(finding.facts.back().text, "the probe saw that access in 5 of 5"));
}

TEST_F(Check, AStrayAccessAfterADivergedReadbackIsUndecided) {
  write_append();
  goes_wrong = [](const Plan&) { return true; };
  const Report report = checked();
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_TRUE(has(report.unproved.at(0).reason, "had left the program's path"));
  EXPECT_EQ(report.readbacks.unstable, 1U);
}

TEST_F(Check, AFaultOnlyInTheReplayIsInconclusive) {
  write_pair(true);
  faults_at(consumer, {reading(pageable(4))});
  fault = illegal_address;
  goes_wrong = [](const Plan&) { return true; };
  const Report report = checked();
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_TRUE(has(report.doubts.at(0), "which the program did not"));
}

TEST_F(Check, AnUnwrittenReadIsProvedByAFill) {
  const Region fresh = alloc();
  const OpId made = last();
  consumer = kernel(one, "consume", {reading(fresh), writing(result)});
  read_back(one, result);
  expect_only_a_note(checked(), FindingKind::uninitialized_read, "leaves its output the same");
  // As a maximum would, it ignores -1.
  goes_wrong = [](const Plan& plan) {
    return !plan.changes.overwrites.empty() && static_cast<int8_t>(plan.changes.overwrites[0].value) > 0;
  };
  expect_plan_fails_and_its_control_passes(
      only_finding(checked(), FindingKind::uninitialized_read, {consumer, made}));
}

TEST_F(Check, AChangedSourceIsProvedWithItsLaterBytes) {
  const OpId upload = copy(one, alloc(MemoryKind::pinned, 8), part(data, 0, 8));
  const OpId witness = saw(sync(one), upload, Sighting::changed_source, "changed.");
  read_back(one, data);
  expect_only_a_note(checked(), FindingKind::host_buffer_race, "leaves its output the same");
  goes_wrong = [&](const Plan& plan) { return plan.changes.late_sources == std::vector{upload}; };
  expect_plan_fails_and_its_control_passes(
      only_finding(checked(), FindingKind::host_buffer_race, {upload, witness}));
}

TEST_F(Check, JitterSinglesOutTheKernelThatRacesWithItself) {
  for (const char* name : {"before", "racy", "after"}) {
    footprint(kernel(one, name, {writing(result)})).uses_shared_memory = true;
  }
  const OpId racy{last().value - 1};
  read_back(one, result);
  goes_wrong = [&](const Plan& plan) { return std::ranges::count(plan.changes.jitter.launches, racy) != 0; };
  expect_plan_fails_and_its_control_passes(only_finding(checked(), FindingKind::kernel_race, {racy}));
}

TEST_F(Check, RunningOutOfTimeIsADoubtThatKeepsWhatWasFound) {
  write_pair();
  checked();
  const uint64_t needed = runs;
  std::vector<size_t> findings;
  for (most_runs = 0; most_runs < needed; ++most_runs) {
    runs = 0;
    const Report report = checked();
    ASSERT_EQ(report.doubts.size(), 1U) << most_runs;
    ASSERT_TRUE(has(report.doubts[0], "the budget ran out"));
    findings.push_back(report.findings.size());
  }
  EXPECT_TRUE(std::ranges::is_sorted(findings));
  EXPECT_EQ(findings.front(), 0U);
  EXPECT_EQ(findings.back(), 1U);
}

TEST_F(Check, WithoutFootprintsItCannotTell) {
  write_pair(true);
  can_measure = false;
  const Report report = checked();
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_TRUE(has(report.doubts.at(0), "gave no footprints"));
}

TEST_F(Check, FuzzCallsAKernelFlipThatChangesAReadbackARaceGivenFootprints) {
  write_pair();
  const Finding finding = only_finding(fuzzed(), FindingKind::race, {producer, consumer});
  EXPECT_TRUE(has(finding.summary, "consume reads 256 bytes that produce writes"));
}

TEST_F(Check, FuzzOnlyDoubtsThatFlipWithoutThem) {
  write_pair();
  can_measure = false;
  const Report report = fuzzed();
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_TRUE(has(report.unproved.at(0).reason, "unless both update the memory atomically"));
}

}  // namespace
}  // namespace culprit::testing
