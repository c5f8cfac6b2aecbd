// Judging runs of a live program.

#include <algorithm>
#include <csignal>

#include "checks.h"
#include "live/delays.h"
#include "live/evidence.h"
#include "live/recovery.h"
#include "live/second_opinion.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;
using Kind = Recovery::Kind;

TEST(Evidence, ARateCountsOnlyIfChanceWouldSeldomGiveIt) {
  EXPECT_TRUE(is_clearly_higher({5, 5}, {0, 5}));
  EXPECT_TRUE(is_clearly_higher({18, 20}, {4, 20}));
  EXPECT_FALSE(is_clearly_higher({4, 5}, {0, 5}));
  EXPECT_FALSE(is_clearly_higher({8, 20}, {5, 20}));
  EXPECT_FALSE(is_clearly_higher({0, 20}, {20, 20}));
}

TEST(Narrowing, KeepsTheFewestAndOfThoseTheLatest) {
  const Texts all{"a", "b", "c", "d", "e", "f", "g"};
  const auto has_one = [](const Texts& tried, const char* text) {
    return std::ranges::count(tried, text) != 0;
  };
  EXPECT_EQ(
      fewest_that_fail(all, [&](const Texts& tried) { return has_one(tried, "b") || has_one(tried, "d"); }),
      Texts{"d"});
  EXPECT_EQ(
      fewest_that_fail(all, [&](const Texts& tried) { return has_one(tried, "a") && has_one(tried, "g"); }),
      (Texts{"a", "g"}));
}

TEST(Delays, OutlastTheHostsTimeFromWorkToItsSync) {
  for (const auto [wait, delay] : {std::pair(1ms, 20ms), {50ms, 100ms}, {300ms, 500ms}, {5000ms, 1000ms}}) {
    TraceBuilder b;
    const StreamId stream = b.stream();
    b.launch(stream);
    b[b.sync(stream)].nanoseconds = static_cast<uint64_t>(std::chrono::nanoseconds(wait).count());
    const Trace trace = b.build();
    EXPECT_EQ(delay_for({&trace, 1}), delay);
  }
}

// A program that allocates at two sites and frees both, unless the second fails.
class Recovering : public ::testing::Test {
 protected:
  struct Behaviour {
    bool fails = true;
    bool frees_first = true;
    ExitStatus status;
    std::string output = "PASS";
    bool faults = false;
    bool misuses = false;
  };

  LiveRun run(const Behaviour& behaviour) {
    TraceBuilder b;
    const auto at_site = [&](uint32_t site) {
      b.trace().stacks[StackId{site}] = {.id = StackId{site}, .key = StackKey{site}};
      b[b.last()].stack = StackId{site};
    };
    const Region first = b.alloc();
    at_site(1);
    const Region second = b.alloc();
    at_site(2);
    failed_site = site_key(b.trace(), b[b.last()]);
    if (behaviour.fails) {
      b[b.fail(b.last(), out_of_memory)].injected = {Injection::Effect::error, "rule"};
    } else {
      b.free(second);
    }
    if (behaviour.faults) b.fail(b.sync_context());
    if (behaviour.misuses) b.fail(b.call("cuMemsetD8", BareCall{}), Result{1});
    if (behaviour.frees_first) b.free(first);
    LiveRun result{.status = behaviour.status, .output = hash_of_text(behaviour.output)};
    result.traces.push_back(b.build());
    return result;
  }

  Recovery judge(const Behaviour& behaviour) {
    const Baseline baseline(run({false}), false);
    return baseline.judge(run(behaviour), failed_site);
  }

  SiteKey failed_site;
};

TEST_F(Recovering, EachOutcomeIsToldApart) {
  EXPECT_EQ(judge({}).kind, Kind::recovered);
  EXPECT_EQ(judge({.fails = false}).kind, Kind::not_reached);
  EXPECT_EQ(judge({.frees_first = false}).kind, Kind::leak);
  EXPECT_EQ(judge({.status = {1}, .output = ""}).kind, Kind::clean_error);
  EXPECT_EQ(judge({.status = {.code = 124, .timed_out = true}}).kind, Kind::hang);
  EXPECT_EQ(judge({.status = {139, SIGSEGV}}).kind, Kind::crash);
  EXPECT_EQ(judge({.status = {1}, .faults = true}).kind, Kind::crash);
  EXPECT_EQ(judge({.output = "FAIL"}).kind, Kind::other_output);
}

TEST_F(Recovering, ExitingWithoutFreeingIsSaidButIsNoBug) {
  const Recovery untidy = judge({.frees_first = false, .status = {1}});
  EXPECT_EQ(untidy.kind, Kind::clean_error);
  EXPECT_TRUE(untidy.detail.starts_with("exited with 1 without freeing ")) << untidy.detail;
}

TEST_F(Recovering, AnErrorThatOnlyALaterCallBringsOutIsUnclear) {
  EXPECT_EQ(judge({.status = {1}, .misuses = true}).kind, Kind::unclear);
}

TEST(Confirming, ASuspectOfEitherSortBecomesAFindingOnlyIfItsDelayFailsTheProgram) {
  TraceBuilder b;
  Ledger ledger{.doubts = {in_words("a gap")}};
  const auto add = [&](const std::string& kernel, const Resolution& resolution) {
    ledger.entries.push_back({.finding = {.kind = FindingKind::race,
                                          .summary = kernel,
                                          .operations = {{Role::first, b.launch(b.stream(), kernel)}}},
                              .resolution = resolution});
  };
  add("harmless", Refuted{});
  add("refuted", Refuted{});
  add("undecided", Undecided{});
  add("polled", Refuted{Refuted::By::flag});
  add("harmless", Undecided{});
  confirm_suspects(b.trace(), ledger, [&](const Operation& work) {
    const bool fails = b.trace().kernels.at(work.as<Launch>()->kernel).name != "harmless";
    return fails ? std::optional(Shaker::Proof{"it fails", "a command"}) : std::nullopt;
  });

  Texts found;
  for (const Finding& finding : ledger.findings()) found.push_back(finding.summary + ": " + finding.command);
  EXPECT_EQ(found, (Texts{"refuted: a command", "undecided: a command", "polled: a command"}));
  EXPECT_NE(ledger.entries.front().as<Refuted>(), nullptr);
  EXPECT_NE(ledger.entries.back().as<Undecided>(), nullptr);
  EXPECT_EQ(ledger.doubts.size(), 1U);
}

}  // namespace
}  // namespace culprit::testing
