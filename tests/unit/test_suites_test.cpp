// Each test's own result, --skip and --baseline, for suites on the pretend GPU.

#include <regex>

#include "capture_format/test_names.h"
#include "earned.h"
#include "report/hunt_report.h"
#include "report/wrapping.h"
#include "tools/exemptions.h"

namespace culprit::testing {
namespace {

class Suite : public Earned {
 protected:
  void test(const std::string& name, const std::function<void()>& body) {
    const NvtxId id{static_cast<uint32_t>(trace().nvtx_ranges.size() + 1)};
    trace().nvtx_ranges[id] = {id, within_test(name, "")};
    const size_t first = trace().operations.size();
    body();
    sync_context();
    for (Operation& operation : std::span(trace().operations).subspan(first)) operation.nvtx_range = id;
  }
  void correct(const std::string& name) {
    test(name, [&] {
      run_kernel(one, "tidy", [this](Thread& thread) { thread.fill(aside, 1); });
      read_back(one, aside);
    });
  }
  void racy(const std::string& name, uint32_t value = 7) {
    test(name, [&] {
      produce(value);
      consume(result);
      read_back(other, result);
    });
  }

  // As `hunt` does, with the limits as they are now.
  HuntReport hunted() {
    const Trace& trace = model().trace();
    Symbolizer symbols(trace, {});
    Scope scope(trace, symbols, limits);
    Ledger ledger = checked({[&](OpId id) { return scope.has_site_of(trace[id]); }});
    change(ledger);
    scope.mark(ledger);
    Exemptions exemptions(limits);
    if (is_a_shard) exemptions.expect_other_shards();
    exemptions.suppress(trace, symbols, ledger);
    HuntReport report;
    report.keep_test_cases();
    report.add(model(), symbols, ledger, [&](const Operation& operation) { return scope.has(operation); });
    return report;
  }

  // "a passed, b failure", for the named tests.
  static std::string outcomes(const HuntReport& report) {
    const std::string xml = report.junit();
    const std::regex test_case(R"re(classname="culprit" name="(\w+)"><([\w-]+))re");
    std::string list;
    for (std::sregex_iterator match(xml.begin(), xml.end(), test_case), end; match != end; ++match) {
      list += std::format("{}{} {}", list.empty() ? "" : ", ", match->str(1),
                          match->str(2) == "system-out" ? "passed" : match->str(2));
    }
    return list;
  }

  // Moves the only entry's operations to the same kernels in that test.
  Entry& prove_in(const std::string& name, Ledger& ledger) {
    const Trace& trace = model().trace();
    Entry& entry = ledger.entries.at(0);
    for (Involved& involved : entry.finding.operations) {
      const Site site = site_of(trace[involved.operation]);
      for (const Operation& operation : trace.operations) {
        if (site_of(operation) == site && test_of(trace, operation) == name)
          involved.operation = operation.id;
      }
    }
    return entry;
  }

  void take_as_baseline(const HuntReport& report) {
    limits.baseline = folder / "baseline.json";
    write_file(limits.baseline, report.json().dump());
  }

  SearchLimits limits;
  bool is_a_shard = false;
  std::function<void(Ledger&)> change = [](Ledger&) {};
  ScratchFolder folder;
};

TEST_F(Suite, OnlyTheRacyTestFailsAndABaselineLetsItPass) {
  correct("a");
  racy("b");
  correct("c");
  const HuntReport first = hunted();
  EXPECT_EQ(outcomes(first), "a passed, b failure, c passed");
  EXPECT_TRUE(has(first.junit(), R"(<failure message="race: consume reads)"));
  EXPECT_EQ(first.json()["findings"][0]["tests"].dump(), R"(["b"])");

  take_as_baseline(first);
  const HuntReport second = hunted();
  EXPECT_EQ(second.verdict(), Verdict::clean);
  EXPECT_EQ(outcomes(second), "a passed, b passed, c passed");
  // A report made under a baseline is as good a baseline.
  take_as_baseline(second);
  EXPECT_EQ(hunted().verdict(), Verdict::clean);
}

TEST_F(Suite, ASuspectOfTheBaselineIsNewOnlyOnceItIsProved) {
  racy("a");
  change = [](Ledger& ledger) { ledger.entries.at(0).resolution = Undecided{Undecided::Why::out_of_time}; };
  const HuntReport first = hunted();
  EXPECT_EQ(outcomes(first), "a error");
  EXPECT_TRUE(has(first.json()["unproved"][0]["tests"].dump(), R"(["a"])"));
  take_as_baseline(first);
  EXPECT_EQ(hunted().verdict(), Verdict::clean);
  change = [](Ledger&) {};
  EXPECT_EQ(hunted().verdict(), Verdict::found);
}

TEST_F(Suite, ABaselineHasTheSuspectsThatGoWithoutSayingBesideAFinding) {
  racy("a");
  change = [](Ledger& ledger) {
    Entry hidden = ledger.entries.at(0);
    std::swap(hidden.finding.operations[0].operation, hidden.finding.operations[1].operation);
    hidden.resolution = Undecided{Undecided::Why::behind_finding};
    ledger.entries.push_back(hidden);
  };
  take_as_baseline(hunted());
  EXPECT_EQ(hunted().verdict(), Verdict::clean);
}

TEST_F(Suite, ATestThatRunsTheLinesOfAnothersFindingDoesNotPassEvenIfThatOneIsSkipped) {
  racy("a", 7);
  racy("b", 8);
  correct("c");
  const std::string proved = hunted().json()["findings"][0]["tests"][0];
  EXPECT_EQ(outcomes(hunted()),
            proved == "a" ? "a failure, b error, c passed" : "a error, b failure, c passed");
  limits.skip = {"a"};
  EXPECT_TRUE(outcomes(hunted()).starts_with("a skipped, b "));
  EXPECT_NE(hunted().verdict(), Verdict::clean);
  limits.skip = {"[ab]"};
  EXPECT_EQ(outcomes(hunted()), "a skipped, b skipped, c passed");
}

TEST_F(Suite, NorDoesItPassWhereOnlyASeededOrderFoundTheRace) {
  racy("a", 7);
  racy("b", 8);
  correct("c");
  change = [this](Ledger& ledger) { prove_in("a", ledger).finding.count = 1; };
  EXPECT_EQ(outcomes(hunted()), "a failure, b error, c passed");
  limits.skip = {"a"};
  EXPECT_EQ(hunted().verdict(), Verdict::inconclusive);
}

TEST_F(Suite, ASuspectOfTheBaselineThatIsProvedInASkippedTestIsNew) {
  racy("a", 7);
  racy("b", 8);
  limits.skip = {"a"};
  change = [](Ledger& ledger) { ledger.entries.at(0).resolution = Undecided{Undecided::Why::out_of_time}; };
  take_as_baseline(hunted());
  EXPECT_EQ(hunted().verdict(), Verdict::clean);
  change = [this](Ledger& ledger) { prove_in("a", ledger); };
  const HuntReport proved = hunted();
  EXPECT_EQ(proved.verdict(), Verdict::inconclusive);
  take_as_baseline(proved);
  EXPECT_EQ(hunted().verdict(), Verdict::clean);
}

TEST_F(Suite, ASecondFindingWithAKnownIdIsNew) {
  racy("a");
  take_as_baseline(hunted());
  change = [](Ledger& ledger) { ledger.entries.push_back(ledger.entries.at(0)); };
  const HuntReport two = hunted();
  EXPECT_EQ(outcomes(two), "a failure");
  take_as_baseline(two);
  EXPECT_EQ(outcomes(hunted()), "a passed");
}

// The suite as it was when its baseline was made.
struct EarlierSuite : Suite {
  EarlierSuite() { racy("old"); }
  void TestBody() override {}
  HuntReport report() { return hunted(); }
};

TEST_F(Suite, AKnownIdInANewTestIsNew) {
  take_as_baseline(EarlierSuite().report());
  racy("copy", 7);
  racy("old", 8);
  change = [this](Ledger& ledger) { prove_in("old", ledger); };
  EXPECT_EQ(outcomes(hunted()), "copy error, old failure");
  change = [this](Ledger& ledger) { prove_in("copy", ledger); };
  EXPECT_EQ(outcomes(hunted()), "copy failure, old error");
}

TEST_F(Suite, ItIsNewInAProcessOfItsOwnToo) {
  take_as_baseline(EarlierSuite().report());
  correct("added");
  racy("added");
  EXPECT_EQ(outcomes(hunted()), "added failure");
}

TEST_F(Suite, ARenamedTestKeepsItsPlaceInTheBaseline) {
  take_as_baseline(EarlierSuite().report());
  racy("renamed");
  EXPECT_EQ(outcomes(hunted()), "renamed passed");
}

TEST_F(Suite, ButOnlyOneTestTakesThatPlace) {
  take_as_baseline(EarlierSuite().report());
  racy("renamed", 7);
  racy("copy", 8);
  EXPECT_EQ(hunted().verdict(), Verdict::found);
}

TEST_F(Suite, InAShardItMayBeACopyOfATestInAnother) {
  take_as_baseline(EarlierSuite().report());
  racy("copy");
  is_a_shard = true;
  EXPECT_EQ(outcomes(hunted()), "copy failure");
}

TEST_F(Suite, SkippingOrSuppressingAKernelKeepsAFindingThatMayBeAnothersFault) {
  const OpId writer = produce();
  const OpId reader = run_kernel(one, "reader", [](Thread&) {});
  sync_context();
  const auto verdict_with = [&](Role writers, Role readers) {
    change = [&](Ledger& ledger) {
      ledger.add({.kind = FindingKind::fault,
                  .summary = "it goes wrong",
                  .operations = {{writers, writer}, {readers, reader}}});
    };
    return hunted().verdict();
  };
  limits.skip = {"reader"};
  EXPECT_EQ(verdict_with(Role::access, Role::victim), Verdict::found);
  EXPECT_EQ(verdict_with(Role::candidate, Role::candidate), Verdict::found);
  limits.skip = {"produce"};
  EXPECT_EQ(verdict_with(Role::access, Role::victim), Verdict::clean);
  limits.skip = {};
  limits.suppress = {folder / "known"};
  write_file(folder / "known", "kernel:reader\n");
  EXPECT_EQ(verdict_with(Role::access, Role::victim), Verdict::found);
}

TEST_F(Suite, ATestThatIsCutOffBeforeItsFirstWorkIsNotSaidToBeLeftOut) {
  correct("a");
  test("b", [] {});
  (*this)[gap("the rest was lost")].api = {};
  EXPECT_EQ(outcomes(hunted()), "a passed, b error");
  limits.only = "tidy";
  EXPECT_EQ(outcomes(hunted()), "a passed, b error");
  limits.skip = {"b"};
  EXPECT_EQ(outcomes(hunted()), "a passed, b skipped");
}

TEST_F(Suite, WhatIsSkippedIsNamedInTheVerdict) {
  racy("test_race[int8]");
  correct("b");
  for (const char* glob : {"test_race[int8]", "test_r*", "produce", "consume"}) {
    limits.skip = {glob};
    const HuntReport report = hunted();
    EXPECT_EQ(report.verdict(), Verdict::clean) << glob;
    EXPECT_TRUE(has(unwrapped(report.text()), std::format("what --skip '{}' leaves out", glob)));
  }
  limits.skip = {"b"};
  EXPECT_EQ(hunted().verdict(), Verdict::found);
}

TEST_F(Suite, AGapCostsItsTestAndThoseAfterItEvenIfItIsSkipped) {
  correct("a");
  test("b", [&] { gap("a texture"); });
  correct("c");
  EXPECT_EQ(outcomes(hunted()), "a passed, b error, c error");
  limits.skip = {"b"};
  EXPECT_EQ(outcomes(hunted()), "a passed, b skipped, c error");
  EXPECT_EQ(hunted().verdict(), Verdict::inconclusive);
  limits.skip = {"b", "c"};
  EXPECT_EQ(hunted().verdict(), Verdict::clean);
}

TEST_F(Suite, TheTestAtWhichTheTraceIsLostDoesNotPass) {
  correct("a");
  correct("b");
  (*this)[gap("the rest was lost")].api = {};
  EXPECT_EQ(outcomes(hunted()), "a passed, b error");
}

TEST_F(Suite, ADoubtAboutTheWholeReplayLetsNoTestPass) {
  correct("a");
  racy("b");
  change = [](Ledger& ledger) { ledger.doubts.push_back({Remark::Reason::out_of_time}); };
  EXPECT_EQ(outcomes(hunted()), "a error, b failure");
}

TEST_F(Suite, NoTestPassesWhereAClassCouldNotRun) {
  correct("a");
  has_sanitizer_api = false;
  EXPECT_EQ(outcomes(hunted()), "a error");
}

TEST_F(Suite, ATestOfSeveralProcessesHasItsWorstResult) {
  correct("a");
  HuntReport report = hunted();
  Symbolizer symbols(model().trace(), {});
  const auto all = [](const Operation&) { return true; };
  report.add(model(), symbols, {.doubts = {in_words("no GPU")}}, all);
  report.add(model(), symbols, checked(), all);
  EXPECT_EQ(outcomes(report), "a error");
}

TEST_F(Suite, ADoubtOfTheRunHasItsOwnCaseAndALostProcessMayBeAnyTests) {
  correct("a");
  HuntReport report = hunted();
  report.add_doubt("the program exited with 1");
  EXPECT_EQ(outcomes(report), "a passed");
  EXPECT_TRUE(has(report.junit(), R"(name="the whole run"><error message="cannot tell: the program exited)"));
  report.add_lost_process("a child was not recorded");
  EXPECT_EQ(outcomes(report), "a error");
}

TEST(TestNames, ComeBackWhateverTheyHoldAndLeaveTheRangesAlone) {
  Trace trace;
  const Operation operation{.nvtx_range = NvtxId{1}};
  for (const char* name : {"plain", "a > b", "a >", "> a", ">>>", "a ", "test: a"}) {
    for (const char* ranges : {"", "step > forward", "> odd"}) {
      trace.nvtx_ranges[NvtxId{1}].text = within_test(name, ranges);
      EXPECT_EQ(test_of(trace, operation), name);
      EXPECT_EQ(ranges_of(trace, operation), ranges);
    }
  }
}

}  // namespace
}  // namespace culprit::testing
