// What the HTML report chooses to show, and what suppressions leave.

#include "checks.h"
#include "diagnose/identity.h"
#include "diagnose/names.h"
#include "report/html_report.h"
#include "report/life.h"
#include "report/neighbourhood.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"
#include "verdict/suppressions.h"

namespace culprit::testing {
namespace {

TEST(Names, BracketsInATemplateAreNoSignature) {
  EXPECT_EQ(without_templates("c10::wrap<at::Tensor& (int, int)>::call"), "c10::wrap::call");
  EXPECT_EQ(without_templates("void ns::gather<int (*)(int)>(int*, int)"), "ns::gather");
}

// The consumer waits for an event that was recorded too early, with much other work between.
class LongRace : public ::testing::Test, protected TraceBuilder {
 protected:
  void write(int bystanders) {
    const Region values = alloc();
    made = last();
    const StreamId producer = stream();
    const StreamId consumer = stream();
    const EventId early = event();
    recorded = record(early, producer);
    waited = wait(consumer, early);
    const auto work = [&](StreamId lane) {
      for (int count = 0; count < bystanders; ++count) launch(lane, "tick", {values.address + 8});
    };
    work(consumer);
    first = launch(producer, "fill", {values.address});
    work(producer);
    second = launch(consumer, "twice", {values.address});
    work(stream());
    synced = sync_context();
    freed = free(values);
    ledger.add({.kind = FindingKind::race,
                .operations = {{Role::first, first}, {Role::second, second}},
                .facts = {{"memory", "256 bytes", made}}});
  }

  Report suppressed_by(std::string_view text) {
    write_file(folder / "known", text);
    Symbolizer symbols(trace(), {});
    Ledger left = ledger;
    Suppressions({folder / "known"}).apply(matchers_for(trace(), symbols), left);
    return worded(trace(), left);
  }

  OpId made, recorded, waited, first, second, synced, freed;
  Ledger ledger{.search = SearchKind::other};
  ScratchFolder folder;
};

TEST_F(LongRace, TheNeighbourhoodHasTheWaitsThatExistAndTheMissingOne) {
  write(100);
  const Neighbourhood near =
      neighbourhood_of(trace(), Precedence(trace().operations), ledger.entries[0].finding);
  EXPECT_EQ(near.missing_wait, (Edge{first, second}));
  EXPECT_TRUE(near.waits.contains({recorded, waited}));
  EXPECT_TRUE(near.waits.contains({second, synced}));
  EXPECT_LE(near.operations.size(), 10);
}

TEST_F(LongRace, AnAllocationsLifeRunsToItsFree) {
  write(100);
  const auto life = life_in(trace(), ledger.entries[0].finding);
  EXPECT_EQ(life->made, made);
  EXPECT_EQ(life->freed, freed);
  EXPECT_EQ(life->uses.size(), 302);
}

TEST_F(LongRace, ThePageOfAMillionOperationsIsSmall) {
  write(333'333);
  Symbolizer symbols(trace(), {});
  const std::string page = html_page("app", html_report(trace(), symbols, worded(trace(), ledger)));
  EXPECT_TRUE(has(page, "333333 more uses"));
  EXPECT_LT(page.size(), 16 << 10);
}

TEST_F(LongRace, SuppressingEveryFindingIsClean) {
  write(1);
  EXPECT_EQ(suppressed_by("kernel:twice").verdict, Verdict::clean);
  EXPECT_EQ(suppressed_by("id:race-*").verdict, Verdict::clean);
  EXPECT_EQ(suppressed_by("kernel:tick\nid:fault-*").verdict, Verdict::found);
}

TEST_F(LongRace, WhatASuppressedFindingHidIsNotClean) {
  write(1);
  ledger.doubts = {{.reason = Remark::Reason::timeouts, .count = 1},
                   {Remark::Reason::fault_ended_the_program}};
  EXPECT_TRUE(suppressed_by("kernel:tick").doubts.empty());
  const Report report = suppressed_by("kernel:twice");
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_EQ(report.doubts.at(0), "1 replay did not finish in time");
  EXPECT_TRUE(has(report.doubts.at(1), "the program faulted"));
}

TEST_F(LongRace, AnUndecidedSuspectCanBeSuppressedToo) {
  write(1);
  ledger.entries[0].resolution = Undecided{};
  EXPECT_EQ(suppressed_by("kernel:tick").verdict, Verdict::inconclusive);
  EXPECT_EQ(suppressed_by("kernel:twice").verdict, Verdict::clean);
}

}  // namespace
}  // namespace culprit::testing
