// The reports of several processes as one, and what `--verify` says of an earlier one.

#include "report/hunt_report.h"

#include "checks.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

// Between the first two kernels of a process.
Finding race() {
  return {.kind = FindingKind::race,
          .summary = "they race",
          .operations = {{Role::first, OpId{2}}, {Role::second, OpId{3}}}};
}

void add_process(HuntReport& hunt, const std::vector<std::string>& kernels, const Report& report,
                 bool in_scope = true) {
  TraceBuilder b;
  const StreamId stream = b.stream();
  for (const std::string& kernel : kernels) b.launch(stream, kernel);
  b.trace().path = kernels.front() + ".culprit";
  const Model model(b.build());
  Symbolizer symbols(model.trace(), {});
  hunt.add(model, symbols, report, [&](const Operation&) { return in_scope; });
}

TEST(HuntReport, SumsItsProcessesAndPutsThoseWithFindingsFirst) {
  HuntReport hunt;
  add_process(hunt, {"clean"}, {.operations = 2, .readbacks = {1, 0, 2}});
  EXPECT_EQ(hunt.verdict(), Verdict::clean);
  add_process(hunt, {"unsure"}, {.operations = 3, .doubts = {"a gap"}});
  EXPECT_EQ(hunt.verdict(), Verdict::inconclusive);
  add_process(hunt, {"guilty", "victim"}, {.operations = 4, .readbacks = {4, 1, 0}, .findings = {race()}});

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
  add_process(hunt, {"guilty", "victim"}, {.findings = {race()}});
  EXPECT_TRUE(has(hunt.text(), "note: it crashed\n"));
}

class Verify : public ::testing::Test {
 protected:
  Verify() {
    HuntReport first;
    add_process(first, kernels, {.findings = {race()}});
    earlier = first.json();
  }

  void expect(const std::string& status, Verdict verdict, std::string_view reason = "") {
    write_file(folder / "report.json", earlier.dump());
    hunt.verify(Verification(folder / "report.json"));
    const Json verified = hunt.json().at("verified");
    ASSERT_EQ(verified.size(), 1U);
    EXPECT_EQ(verified[0]["id"], earlier["findings"][0]["id"]);
    EXPECT_EQ(verified[0]["status"], status);
    EXPECT_TRUE(has(verified[0]["reason"].get<std::string>(), reason));
    EXPECT_TRUE(has(hunt.text(), status + ": race-"));
    EXPECT_EQ(hunt.verdict(), verdict);
  }

  std::vector<std::string> kernels{"produce", "consume"};
  ScratchFolder folder;
  Json earlier;
  HuntReport hunt;
};

TEST_F(Verify, StillThere) {
  add_process(hunt, kernels, {.findings = {race()}});
  expect("still there", Verdict::found);
}

TEST_F(Verify, StillThereThoughARebuildChangedItsId) {
  earlier["findings"][0]["id"] = "race-00000000";
  add_process(hunt, kernels, {.findings = {race()}});
  expect("still there", Verdict::found);
}

TEST_F(Verify, FixedWhenBothSidesRanAndWereCheckedInFull) {
  add_process(hunt, kernels, {});
  expect("fixed", Verdict::clean);
}

TEST_F(Verify, FixedThoughAnotherBugIsFound) {
  add_process(hunt, {"other", "consume", "produce"}, {.findings = {race()}});
  expect("fixed", Verdict::found);
}

TEST_F(Verify, NotExercisedWhenOneSideDidNotRun) {
  add_process(hunt, {"produce"}, {});
  expect("not exercised", Verdict::inconclusive, "consume did not run");
}

TEST_F(Verify, NotExercisedWhenItsProcessWasNotCheckedInFull) {
  add_process(hunt, kernels, {.doubts = {"the budget ran out"}});
  expect("not exercised", Verdict::inconclusive, "could not be checked in full");
}

TEST_F(Verify, NotExercisedWhenItWasOutOfScope) {
  add_process(hunt, kernels, {}, false);
  expect("not exercised", Verdict::inconclusive, "produce did not run");
}

TEST_F(Verify, NotExercisedWhileItIsStillASuspect) {
  add_process(hunt, kernels, {.unproved = {race()}});
  expect("not exercised", Verdict::inconclusive, "still a suspect");
}

TEST_F(Verify, NotFixedWhileItIsStillASuspectUnderAnotherId) {
  earlier["findings"][0]["id"] = "race-00000000";
  add_process(hunt, kernels, {.unproved = {race()}});
  expect("not exercised", Verdict::inconclusive, "still a suspect");
}

}  // namespace
}  // namespace culprit::testing
