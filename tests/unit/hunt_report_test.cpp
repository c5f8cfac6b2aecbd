// The reports of several processes as one, and what `--verify` says of an earlier one.

#include "report/hunt_report.h"

#include "checks.h"
#include "report/earlier_report.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

// Between the first two kernels of a process.
Entry race(const Resolution& resolution = proof::Observed{}) {
  return {.finding = {.kind = FindingKind::race,
                      .summary = "they race",
                      .operations = {{Role::first, OpId{2}}, {Role::second, OpId{3}}}},
          .resolution = resolution};
}

Coverage having_checked(const Checks& checks = available_checks()) {
  Coverage coverage(available_checks());
  for (const CheckClass check : checks) coverage.mark_checked(check);
  return coverage;
}

void add_process(HuntReport& hunt, const std::vector<std::string>& kernels, Ledger ledger,
                 bool in_scope = true, const std::string& python_caller = "") {
  ledger.search = SearchKind::check;
  if (!ledger.coverage) ledger.coverage = having_checked();
  TraceBuilder b;
  const StreamId stream = b.stream();
  for (const std::string& kernel : kernels) b.launch(stream, kernel);
  if (!python_caller.empty()) {
    b.trace().stacks[StackId{1}] = {.id = StackId{1}, .managed = {{python_caller, "train.py", 7}}};
    for (Operation& operation : b.trace().operations) operation.stack = StackId{1};
  }
  b.trace().path = kernels.front() + ".culprit";
  const Model model(b.build());
  Symbolizer symbols(model.trace(), {});
  hunt.add(model, symbols, ledger, [&](const Operation&) { return in_scope; });
}

TEST(HuntReport, SumsItsProcessesAndPutsThoseWithFindingsFirst) {
  HuntReport hunt;
  add_process(hunt, {"clean"}, {.operations = 2, .readbacks = {1, 0, 2}});
  EXPECT_EQ(hunt.verdict(), Verdict::clean);
  add_process(hunt, {"unsure"}, {.operations = 3, .doubts = {in_words("a gap")}});
  EXPECT_EQ(hunt.verdict(), Verdict::inconclusive);
  add_process(hunt, {"guilty", "victim"}, {.operations = 4, .readbacks = {4, 1, 0}, .entries = {race()}});

  const Json json = hunt.json();
  EXPECT_EQ(json["verdict"], "found");
  EXPECT_EQ(json["operations"], 9);
  EXPECT_EQ(json["readbacks"].dump(), R"({"same":5,"differ":1,"unstable":2})");
  EXPECT_EQ(json["notes"].dump(), R"(["a gap"])");
  ASSERT_EQ(json["findings"].size(), 1U);
  EXPECT_EQ(json["findings"][0]["trace"], "guilty.culprit");
  std::string verdicts;
  for (const Json& trace : json["traces"]) verdicts += trace["verdict"].get<std::string>() + ' ';
  EXPECT_EQ(verdicts, "found clean inconclusive ");
  EXPECT_TRUE(hunt.text().starts_with("== guilty.culprit (process 1)\nrace: they race"));
}

TEST(HuntReport, ADoubtIsNeverCleanAndBecomesANoteBesideAFinding) {
  HuntReport hunt;
  add_process(hunt, {"clean"}, {});
  hunt.add_note("a remark");
  EXPECT_EQ(hunt.verdict(), Verdict::clean);
  hunt.add_doubt("it crashed");
  EXPECT_EQ(hunt.verdict(), Verdict::inconclusive);
  EXPECT_TRUE(has(hunt.text(), "cannot tell: it crashed\nnote: a remark\n"));
  add_process(hunt, {"guilty", "victim"}, {.entries = {race()}});
  EXPECT_TRUE(has(hunt.text(), "note: it crashed\n"));
}

TEST(HuntReport, ThePageOfManyProcessesOpensWithASummaryAndFoldsTheCleanOnes) {
  HuntReport hunt;
  add_process(hunt, {"clean"}, {});
  EXPECT_FALSE(has(hunt.page().markup, R"(class="summary")"));
  add_process(hunt, {"unsure"}, {.doubts = {{Remark::Reason::out_of_time}}});
  add_process(hunt, {"guilty", "victim"}, {.entries = {race()}}, true, "step");
  const std::string page = hunt.page().markup;
  const std::string summary = page.substr(0, page.find("</article>"));
  for (const char* part : {"1 finding, 1 open question; 1 of 3 processes clean", "guilty.culprit",
                           "they race", "train.py:7", "unsure.culprit", "the budget ran out"})
    EXPECT_TRUE(has(summary, part));
  EXPECT_TRUE(has(page, R"(<details class="process" open><summary>unsure.culprit)"));
  EXPECT_TRUE(has(page, R"(<details class="process"><summary>clean.culprit)"));
}

TEST(HuntReport, ThePageOfAHuntThatCannotTellDoesNotOpenWithItsCleanProcess) {
  HuntReport hunt;
  add_process(hunt, {"clean"}, {});
  hunt.add_doubt("the program exited with 1, and nothing found explains that");
  const std::string page = hunt.page().markup;
  EXPECT_TRUE(has(page.substr(0, page.find("</article>")), "run the program without culprit"));
}

class Verify : public ::testing::Test {
 protected:
  Verify() { find(race()); }

  void find(const Entry& entry, const std::string& python_caller = "") {
    HuntReport first;
    add_process(first, kernels, {.entries = {entry}}, true, python_caller);
    earlier = first.json();
  }

  // It reads the earlier report, so any change to that comes first.
  HuntReport& again() {
    write_file(folder / "report.json", earlier.dump());
    return hunt = HuntReport(read_earlier_findings(folder / "report.json"));
  }

  void expect(const std::string& status, Verdict verdict, std::string_view reason = "") {
    const Json verified = hunt.json().at("verified");
    ASSERT_EQ(verified.size(), 1U);
    EXPECT_EQ(verified[0]["id"], earlier["findings"][0]["id"]);
    EXPECT_EQ(verified[0]["status"], status);
    EXPECT_TRUE(has(verified[0]["reason"].get<std::string>(), reason));
    EXPECT_TRUE(has(hunt.text(), status + ": " + earlier["findings"][0]["id"].get<std::string>()));
    EXPECT_EQ(hunt.verdict(), verdict);
  }

  std::vector<std::string> kernels{"produce", "consume"};
  ScratchFolder folder;
  Json earlier;
  HuntReport hunt;
};

TEST_F(Verify, StillThere) {
  add_process(again(), kernels, {.entries = {race()}});
  expect("still there", Verdict::found);
}

TEST_F(Verify, StillThereThoughARebuildChangedItsId) {
  earlier["findings"][0]["id"] = "race-00000000";
  add_process(again(), kernels, {.entries = {race()}});
  expect("still there", Verdict::found);
}

TEST_F(Verify, FixedWhenBothSidesRanAndWereCheckedInFull) {
  add_process(again(), kernels, {});
  expect("fixed", Verdict::clean);
}

TEST_F(Verify, FixedThoughAnotherBugIsFound) {
  add_process(again(), {"other", "consume", "produce"}, {.entries = {race()}});
  expect("fixed", Verdict::found);
}

TEST_F(Verify, NotExercisedWhenOneSideDidNotRun) {
  add_process(again(), {"produce"}, {});
  expect("not exercised", Verdict::inconclusive, "consume did not run");
}

TEST_F(Verify, NotExercisedWhenItsProcessWasNotCheckedInFull) {
  add_process(again(), kernels, {.doubts = {in_words("the budget ran out")}});
  expect("not exercised", Verdict::inconclusive, "could not be checked in full");
}

TEST_F(Verify, NotExercisedWhenItWasOutOfScope) {
  add_process(again(), kernels, {}, false);
  expect("not exercised", Verdict::inconclusive, "produce did not run");
}

TEST_F(Verify, NotExercisedWhileItIsStillASuspect) {
  add_process(again(), kernels, {.entries = {race(Refuted{})}});
  expect("not exercised", Verdict::inconclusive, "still a suspect");
}

TEST_F(Verify, AMendedKernelMayKeepStoresOfOneValueButNoOtherWitness) {
  Entry kernel = race();
  kernel.finding.kind = FindingKind::kernel_race;
  find(kernel);
  kernel.resolution = Refuted{};
  kernel.suspect =
      Suspect{.kind = FindingKind::kernel_race, .operation = OpId{2}, .witness = Conflict{.is_shared = true}};
  add_process(again(), kernels, {.entries = {kernel}, .coverage = having_checked()});
  expect("not exercised", Verdict::inconclusive, "still a suspect");

  kernel.suspect->witness = Conflict{.is_shared = true, .has_equal_values = true};
  add_process(again(), kernels, {.entries = {kernel}, .coverage = having_checked()});
  expect("fixed", Verdict::clean);
}

TEST_F(Verify, NotFixedWhileItIsStillASuspectUnderAnotherId) {
  earlier["findings"][0]["id"] = "race-00000000";
  add_process(again(), kernels, {.entries = {race(Refuted{})}});
  expect("not exercised", Verdict::inconclusive, "still a suspect");
}

TEST_F(Verify, AnOverrunIsNotFixedWhereBoundsCouldNotBeChecked) {
  Entry overrun = race();
  overrun.finding.kind = FindingKind::out_of_bounds;
  find(overrun);
  add_process(again(), kernels, {.coverage = having_checked({CheckClass::races})});
  expect("not exercised", Verdict::inconclusive, "bounds could not be checked");

  Coverage in_a_pool = having_checked();
  in_a_pool.blind_spots.push_back({BlindSpot::Kind::pool, 1, OpId{1}});
  add_process(again(), kernels, {.coverage = in_a_pool});
  expect("not exercised", Verdict::inconclusive, "bounds could not be checked");
}

TEST_F(Verify, TheSameKernelsFromAnotherPythonFunctionAreNotThoseLines) {
  find(race(), "train");
  add_process(again(), kernels, {}, true, "evaluate");
  expect("not exercised", Verdict::inconclusive, "produce did not run from train");
  add_process(again(), kernels, {}, true, "train");
  expect("fixed", Verdict::clean);

  for (Json& operation : earlier["findings"][0]["operations"]) operation.erase("callers");
  add_process(again(), kernels, {}, true, "evaluate");
  expect("not exercised", Verdict::inconclusive, "does not say which lines");
}

TEST_F(Verify, AFailureOfTheLiveProgramIsFixedOnlyByLiveRuns) {
  Entry failure = race();
  failure.finding.kind = FindingKind::program_failed;
  find(failure);
  add_process(again(), kernels, {});
  expect("not exercised", Verdict::inconclusive, "add --live");
  const Trace none;
  Symbolizer symbols(none, {});
  hunt.add_live(none, symbols, {.search = SearchKind::live}, false);
  expect("fixed", Verdict::clean);
}

}  // namespace
}  // namespace culprit::testing
