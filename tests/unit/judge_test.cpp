// From a ledger to its verdict, and the classes of check as people type them.

#include "verdict/judge.h"

#include "checks.h"

namespace culprit::testing {
namespace {

Ledger checked_in_full() {
  Ledger ledger{.search = SearchKind::check, .coverage = Coverage(available_checks())};
  for (const CheckClass check : available_checks()) ledger.coverage->mark_checked(check);
  return ledger;
}

TEST(Judge, NothingIsCleanByDefault) {
  EXPECT_EQ(judge({}), Verdict::inconclusive);
  EXPECT_EQ(judge({.search = SearchKind::check}), Verdict::inconclusive);
  EXPECT_EQ(judge({.search = SearchKind::check, .coverage = Coverage(available_checks())}),
            Verdict::inconclusive);
  Ledger ledger = checked_in_full();
  EXPECT_EQ(judge(ledger), Verdict::clean);
  ledger.entries.emplace_back();
  EXPECT_EQ(judge(ledger), Verdict::inconclusive);
}

TEST(Judge, AFindingOutweighsADoubtUntilItIsSuppressed) {
  Ledger ledger = checked_in_full();
  ledger.add({});
  ledger.doubts.push_back({Remark::Reason::out_of_time});
  EXPECT_EQ(judge(ledger), Verdict::found);
  ledger.entries[0].suppressed = true;
  EXPECT_EQ(judge(ledger), Verdict::inconclusive);
}

TEST(Judge, ABlindSpotAndARefutedSuspectLeaveTheVerdictAlone) {
  Ledger ledger = checked_in_full();
  ledger.coverage->blind_spots.push_back({BlindSpot::Kind::pool});
  ledger.entries.push_back({.resolution = Refuted{}});
  EXPECT_EQ(judge(ledger), Verdict::clean);
}

TEST(Judge, LookingOnlyForAFatalErrorIsNeverClean) {
  EXPECT_EQ(judge({.search = SearchKind::fatal_error}), Verdict::no_fault);
}

TEST(Judge, StrictCountsWhatWasSeenAndNotWhatWasGuessed) {
  const auto strictly = [](AccessKind access, const Resolution& resolution) {
    Ledger ledger = checked_in_full();
    ledger.entries.push_back(
        {.suspect = Suspect{.kind = FindingKind::race, .access = access}, .resolution = resolution});
    make_strict(ledger);
    return judge(ledger);
  };
  EXPECT_EQ(strictly(AccessKind::read, Refuted{Refuted::By::experiment}), Verdict::found);
  EXPECT_EQ(strictly(AccessKind::read, Undecided{Undecided::Why::may_poll}), Verdict::found);
  EXPECT_EQ(strictly(AccessKind::assumed_read, Refuted{Refuted::By::experiment}), Verdict::clean);
  EXPECT_EQ(strictly(AccessKind::read, Refuted{Refuted::By::flag}), Verdict::clean);
  EXPECT_EQ(strictly(AccessKind::write, Undecided{Undecided::Why::maybe_atomics}), Verdict::inconclusive);
}

TEST(Checks, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_checks(" Races, kernel_races,"), (Checks{CheckClass::races, CheckClass::kernel_races}));
  EXPECT_EQ(parse_checks("ALL"), available_checks());
  EXPECT_TRUE(has(rejection([] { parse_checks("race"); }), "did you mean 'races'?"));
  EXPECT_TRUE(has(rejection([] { parse_checks("host-accesses"); }), "this release cannot check"));
  EXPECT_TRUE(has(rejection([] { parse_checks(","); }), "at least one"));
}

}  // namespace
}  // namespace culprit::testing
