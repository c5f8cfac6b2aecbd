// Which calls get which faults.

#include <algorithm>

#include "checks.h"
#include "faults/injector_file.h"
#include "faults/shake.h"
#include "replay/model/injections.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

using Texts = std::vector<std::string>;

TEST(Faults, ErrorsComeByNumberOrName) {
  EXPECT_EQ(parse_rule("on=alloc,do=OOM").fault, (Fault{.kind = Fault::Kind::error, .code = Result{2}}));
  EXPECT_EQ(parse_rule("on=launch,do=sticky: 715").fault,
            (Fault{.kind = Fault::Kind::sticky, .code = Result{715}}));
  EXPECT_EQ(parse_rule("on=launch,do=error:cudaerrorlaunchoutofresources").fault.code, Result{701});
  EXPECT_EQ(std::get<std::string>(parse_rule("on=CUDAMALLOC,do=oom").on), "cudaMalloc");
}

TEST(Faults, AListOfRulesMayHaveAMarkCommentsAndAnyLineEnding) {
  const auto rules = parse_rules(
      "\xef\xbb\xbf# drill\r\non=alloc,do=oom # first\r\n\r\non=launch,kernel={lambda()#1},do=trap; "
      "on=sync,do=error:1\ron=free,do=error:1");
  Texts texts;
  for (const Rule& rule : rules) texts.push_back(rule.text);
  EXPECT_EQ(texts, (Texts{"on=alloc,do=oom", "on=launch,kernel={lambda()#1},do=trap", "on=sync,do=error:1",
                          "on=free,do=error:1"}));
}

// The codes that successive calls of one function get; zero for none.
std::vector<int> codes(Matcher& matcher, ApiName driver, ApiName runtime, int calls) {
  std::vector<int> got;
  for (const Operation call; std::ssize(got) < calls;) {
    const auto hits = matcher.match({.call = call, .driver = driver, .runtime = runtime});
    got.push_back(hits.empty() ? 0 : hits.front().fault.code.value);
  }
  return got;
}

TEST(InjectorFile, TheIdComesBeforeTheNameBeforeTheStarEvenWhenSpent) {
  Matcher matcher(parse_injector_file(R"({"cudaDriverFaults": {
      "*": {"percent": 100, "substituteReturnCode": 3, "interceptionCount": 3},
      "cuLaunchKernel_ptsz": {"percent": "100", "substituteReturnCode": "2", "interceptionCount": "1", "note": []},
      "cuMemAlloc_v2": {"percent": 100, "substituteReturnCode": 4},
      "cuMemFree_v2": {"substituteReturnCode": 5},
      "243": {"percent": 100, "substituteReturnCode": 1, "interceptionCount": 2}}})")
                      .rules,
                  0);
  EXPECT_EQ(codes(matcher, {"cuMemAlloc", "cuMemAlloc_v2", 243}, {}, 3), (std::vector{1, 1, 0}));
  EXPECT_EQ(codes(matcher, {"cuLaunchKernel", "cuLaunchKernel_ptsz", 442}, {}, 2), (std::vector{2, 0}));
  EXPECT_EQ(codes(matcher, {"cuMemFree", "cuMemFree_v2", 245}, {}, 1), std::vector{0});
  EXPECT_EQ(codes(matcher, {"cuLaunchKernel", "cuLaunchKernel", 307}, {}, 2), (std::vector{3, 3}));
  EXPECT_EQ(codes(matcher, {"cuCtxSynchronize", "cuCtxSynchronize", 17}, {}, 2), (std::vector{3, 0}));
  EXPECT_EQ(matcher.unused_rules(), Texts{R"(the rule "cudaDriverFaults: cuMemAlloc_v2" matched nothing)"});
}

TEST(InjectorFile, RuntimeSelectorsTakeOnlyWhatARuntimeCallMakes) {
  Matcher matcher(
      parse_injector_file(R"({"CUDARUNTIMEFAULTS": {"*": {"PERCENT": 100, "substitutereturncode": 9}}})")
          .rules,
      0);
  const ApiName driver{"cuMemAlloc", "cuMemAlloc_v2", 243};
  EXPECT_EQ(codes(matcher, driver, {}, 1), std::vector{0});
  EXPECT_EQ(codes(matcher, driver, {"cudaMalloc", "cudaMalloc", 20}, 1), std::vector{9});
}

TEST(InjectorFile, ReadsItsTopLevelAndNamesTheKeyAtFault) {
  const RuleSet set = parse_injector_file(
      "\xef\xbb\xbf{\"logLevel\": 1, \"dynamic\": \"true\", \"seed\": \"12\", \"other\": 0,\r\n"
      "\"cudaDriverFaults\": {\"1\": {\"injectionType\": 0}, \"2\": {\"injectionType\": 1}, \"3\": {}}}");
  EXPECT_TRUE(set.logs && set.reloads);
  EXPECT_EQ(set.seed, 12U);
  ASSERT_EQ(set.rules.size(), 3U);
  EXPECT_EQ(set.rules[0].fault.kind, Fault::Kind::trap);
  EXPECT_EQ(set.rules[1].fault.kind, Fault::Kind::assertion);
  EXPECT_EQ(set.rules[2].fault.kind, Fault::Kind::error);
  EXPECT_FALSE(parse_injector_file("{}").reloads);
  EXPECT_TRUE(
      has(rejection([] { parse_injector_file(R"({"cudaDriverFaults": {"*": {"injectionType": 3}}})"); }),
          "cudaDriverFaults: *: injectionType: 3 is over 2"));
}

TEST(ReplayFaults, AFailedCallIsRefusedUnlessItIsASync) {
  TraceBuilder b;
  const StreamId stream = b.stream();
  const OpId launch = b.launch(stream);
  b.sync(stream);
  const Model model(b.build());
  const Injections injections =
      choose_injections(model, {.changes = {.inject = {"on=launch,do=error:701", "on=sync,do=error:1"}}});
  EXPECT_EQ(injections.faults.size(), 2U);
  EXPECT_EQ(injections.refused, std::set{launch});
}

TEST(ReplayFaults, TheCapCountsOnlyWhatIsLiveAndWasNotRefused) {
  TraceBuilder b;
  const Region first = b.alloc(MemoryKind::device, 600);
  const Region over = b.alloc(MemoryKind::device, 600);
  const OpId refused = b.last();
  b.alloc(MemoryKind::pinned, 5000);
  b.free(over);
  b.alloc(MemoryKind::device, 400);
  b.free(first);
  b.alloc(MemoryKind::device, 600);
  EXPECT_EQ(
      choose_injections(Model(b.build()), {.changes = {.inject = {memory_cap_rule(1000).text}}}).refused,
      std::set{refused});
}

TEST(ReplayFaults, AnInjectionInTheRecordingEndsWhatCanBeReplayedUnlessTheProgramCouldHaveMetIt) {
  TraceBuilder b;
  const StreamId stream = b.stream();
  b[b.launch(stream)].injected = {Injection::Effect::delay, "late"};
  b[b.fail(b.launch(stream), Result{701})].injected = {Injection::Effect::error, "refused"};
  const OpId dropped = b.launch(stream);
  b[dropped].injected = {Injection::Effect::data, "dropped"};
  EXPECT_EQ(Model(b.build()).cut()->operation, dropped);
}

TEST(BitFlips, LandInWhatWasWrittenAndNeverBetweenRows) {
  const Region rows{Address{0x1000}, Space::device, 2, 3, 16};
  std::set<uint64_t> bytes;
  for (uint64_t draw = 0; draw < 200; ++draw)
    bytes.insert(choose_bit({.body = Memset{rows}}, draw, {})->byte.value);
  EXPECT_EQ(bytes, (std::set<uint64_t>{0x1000, 0x1001, 0x1010, 0x1011, 0x1020, 0x1021}));
  EXPECT_FALSE(
      choose_bit({.body = Launch{.arguments = std::vector<std::byte>(8)}}, 0, [](Address) { return false; }));
}

// The calls that a seed delays, among `rounds` launches from one site in each of the streams.
std::vector<std::pair<uint32_t, std::string>> shaken(uint64_t seed, uint32_t streams, int rounds) {
  Shake shake({seed});
  std::vector<std::pair<uint32_t, std::string>> delayed;
  for (int round = 0; round < rounds; ++round) {
    for (uint32_t stream = 1; stream <= streams; ++stream) {
      const Operation call{.stream = StreamId{stream}, .body = Launch{}};
      if (auto hit = shake.match({.call = call, .site = [&] { return SiteKey{stream}; }}))
        delayed.emplace_back(stream, hit->rule);
    }
  }
  return delayed;
}

TEST(Shaking, TwentySeedsDelayEachOfSixteenStreamsWithoutEachOther) {
  std::set<std::pair<uint32_t, uint32_t>> passed;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    std::set<uint32_t> late;
    for (const auto& [stream, rule] : shaken(seed, 16, 1)) late.insert(stream);
    for (const uint32_t one : late) {
      for (uint32_t other = 1; other <= 16; ++other) {
        if (!late.contains(other)) passed.emplace(one, other);
      }
    }
  }
  EXPECT_EQ(passed.size(), 16U * 15);
}

TEST(Shaking, EveryRunOfACampaignHasItsOwnSeedAndDelaysABusyStream) {
  std::set<uint64_t> seeds;
  for (const uint64_t number : {0UL, 1UL, 2UL, 106UL, 135UL, UINT64_MAX}) {
    const uint64_t seed = shake_seed_for(number, {StreamId{1}});
    EXPECT_EQ(shaken(seed, 1, 1).size(), 1U) << number;
    EXPECT_TRUE(seeds.insert(seed).second) << number;
  }
}

TEST(Shaking, ALongLoopGetsFewDelaysThatTheSeedAloneDecides) {
  const auto delayed = shaken(2, 3, 100'000);
  EXPECT_GT(delayed.size(), 3U);
  EXPECT_LT(delayed.size(), 30U);
  EXPECT_EQ(delayed, shaken(2, 3, 100'000));
  EXPECT_EQ(delayed.front().second, "on=launch,site=0000000000000003,count=1,do=delay:100ms");
  EXPECT_NE(parse_rule(delayed.back().second).skip, 0U);
}

}  // namespace
}  // namespace culprit::testing
