// What users type: quantities, rules and plans.

#include "base/units.h"
#include "checks.h"
#include "faults/rule.h"
#include "replay/model/injections.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

using namespace std::chrono_literals;
using Examples = std::vector<std::pair<std::string, std::string>>;

TEST(Units, CountsAreDecimalOrHexadecimal) {
  EXPECT_EQ(parse_count(" 010 "), 10U);
  EXPECT_EQ(parse_count("0X29"), 41U);
  EXPECT_EQ(parse_count("18446744073709551615"), UINT64_MAX);
  for (const char* text : {"", "-1", "1.5", "1,000", "4x", "0x", "18446744073709551616"}) {
    EXPECT_FALSE(parse_count(text)) << text;
  }
}

TEST(Units, SizesArePowersOf1024) {
  EXPECT_EQ(parse_size("4096"), 4096U);
  EXPECT_EQ(parse_size("64m"), 64U << 20);
  EXPECT_EQ(parse_size(" 1.5 GiB "), 3U << 29);
  for (const char* text : {"", "M", "-1K", "1,5G", "8Q", "nan", "inf", "99999999999T"}) {
    EXPECT_FALSE(parse_size(text)) << text;
  }
  EXPECT_EQ(format_size(1), "1 byte");
  EXPECT_EQ(format_size(64 << 10), "64 KiB");
  EXPECT_EQ(format_size(3U << 29), "1.5 GiB");
  EXPECT_EQ(format_size(UINT64_MAX), "16 EiB");
}

TEST(Units, DurationsNeedAUnit) {
  EXPECT_TRUE(parse_duration("200us") == 200us);
  EXPECT_TRUE(parse_duration("200 µs") == 200us);
  EXPECT_TRUE(parse_duration("1.5 S") == 1500ms);
  EXPECT_TRUE(parse_duration("5min") == 5min);
  EXPECT_TRUE(parse_duration("5m") == 5min);
  EXPECT_TRUE(parse_duration("2h") == 2h);
  for (const char* text : {"5", "ms", "-5ms", "5days"}) EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(RuleParser, ReadsEveryKey) {
  const Rule rule = parse_rule(
      "on=launch,kernel=gather*,stream=2,thread=3,min-bytes=1K,skip=10,count=5,percent=50,do=delay:5ms");
  EXPECT_EQ(std::get<CallKind>(rule.on), CallKind::launch);
  EXPECT_EQ(rule.kernel, "gather*");
  EXPECT_EQ(rule.stream, StreamId{2});
  EXPECT_EQ(rule.thread, ThreadId{3});
  EXPECT_EQ((std::array{rule.min_bytes, rule.skip, rule.count, rule.percent}),
            (std::array<uint64_t, 4>{1024, 10, 5, 50}));
  EXPECT_EQ(rule.fault, (Fault{Fault::Kind::delay, 5ms}));
}

TEST(RuleParser, ForgivesCaseBlanksQuotesAndUnderscores) {
  const Rule rule = parse_rule(" ON = Host_Alloc , Min_Bytes='2k', percent=5%, do=\"Illegal_Address\",\r\n");
  EXPECT_EQ(std::get<CallKind>(rule.on), CallKind::host_alloc);
  EXPECT_EQ(rule.min_bytes, 2048U);
  EXPECT_EQ(rule.percent, 5U);
  EXPECT_EQ(rule.fault.kind, Fault::Kind::illegal_address);
  EXPECT_EQ(parse_rule("on=launch,kernel=sum<int, 2>(int*, int),do=trap").kernel, "sum<int, 2>(int*, int)");
  EXPECT_EQ(std::get<std::string>(parse_rule("on=cuMemAlloc_v2,do=trap").on), "cuMemAlloc");
}

TEST(RuleParser, NamesTheKeyAtFault) {
  for (const auto& [text, message] : Examples{
           {"do=trap", "on: it is missing"},
           {"on=launch", "do: it is missing"},
           {"on=lunch,do=trap", "did you mean 'launch'?"},
           {"on=cuMemAloc,do=trap", "did you mean 'cuMemAlloc'?"},
           {"on=cudaMaloc,do=trap", "did you mean 'cudaMalloc'?"},
           {"on=alloc,do=oon", "did you mean 'oom'?"},
           {"on=alloc,do=error", "do: 'error' needs a CUDA error"},
           {"on=alloc,do=sticky:0", "do: 'sticky:0' needs a CUDA error"},
           {"on=alloc,do=bitflip", "do: a bit can be flipped only after"},
           {"on=copy,cap=1G,do=oom", "cap: it applies only to on=alloc"},
           {"on=copy,site=main,do=oom", "site: 'main' is not a site"},
           {"on=launch,kernal=x,do=trap", "'kernal' is not a key; did you mean 'kernel'?"},
           {"on=launch,trap", "'trap' is not of the form key=value"},
           {"on=launch,on=copy,do=trap", "on: it is given twice"},
           {"on=launch,skip=,do=trap", "skip: it has no value"},
           {"on=launch,skip=-1,do=trap", "skip: '-1' is not a whole number"},
           {"on=launch,percent=101,do=trap", "percent: 101 is over 100"},
           {"on=launch,percent=5%0,do=trap", "percent: '5%0' is not a whole number"},
           {"on=launch,stream=4294967296,do=trap", "stream: 4294967296 is over"},
           {"on=copy,min-bytes=big,do=trap", "min-bytes: 'big' is not a size"},
           {"on=copy,kernel=x,do=trap", "kernel: it applies only to on=launch"},
           {"on=launch,do=delay:5", "do: 'delay:5' needs a time with a unit"},
           {"on=launch,do=delay:11s", "do: a delay is at most 10 s"},
           {"on=launch,do=trap:1", "do: 'trap' takes no value"},
           {"on=sync,do=drop", "do: only a copy, a memset or a launch can be dropped"},
       }) {
    EXPECT_TRUE(has(rejection([&] { parse_rule(text); }), message));
  }
  EXPECT_TRUE(has(rejection([] { parse_rule_for_replay("on=cudaMemcpy,do=trap"); }),
                  "on: 'cudaMemcpy' is a runtime call"));
}

std::vector<OpId> hit(const Model& model, const std::string& rule, uint64_t seed = 0) {
  std::vector<OpId> ids;
  for (const auto& [id, faults] :
       choose_injections(model, {.seed = seed, .changes = {.inject = {rule}}}).faults) {
    ids.push_back(id);
  }
  return ids;
}

TEST(RuleMatcher, SelectsByKindAndFilter) {
  TraceBuilder b;
  const StreamId one = b.stream();
  const Region small = b.alloc();
  const OpId device_alloc = b.last();
  const Region large = b.alloc(MemoryKind::pinned, 4096);
  const OpId host_alloc = b.last();
  const OpId gather = b.launch(one, "_ZN2ns6gatherIiEEvPT_");
  const OpId scatter = b.on_thread(2).launch(b.stream(), "scatter");
  b.on_thread(1).fail(b.launch(one), Result{1});
  const OpId small_fill = b.memset(one, small);
  const OpId large_fill = b.memset(one, large);
  const Model model(b.build());

  EXPECT_EQ(hit(model, "on=alloc,do=trap"), std::vector{device_alloc});
  EXPECT_EQ(hit(model, "on=host-alloc,do=trap"), std::vector{host_alloc});
  EXPECT_EQ(hit(model, "on=launch,do=trap"), (std::vector{gather, scatter}));
  EXPECT_EQ(hit(model, "on=launch,stream=1,do=trap"), std::vector{gather});
  EXPECT_EQ(hit(model, "on=launch,thread=2,do=trap"), std::vector{scatter});
  EXPECT_EQ(hit(model, "on=cuMemsetD8,do=drop"), (std::vector{small_fill, large_fill}));
  EXPECT_EQ(hit(model, "on=memset,min-bytes=4K,do=drop"), std::vector{large_fill});
  for (const std::string name : {"ns::gather", "ns::gather<int>", "*gather*", "_ZN2ns6gatherIiEEvPT_"}) {
    EXPECT_EQ(hit(model, "on=launch,do=trap,kernel=" + name), std::vector{gather}) << name;
  }
  EXPECT_EQ(choose_injections(model, {.changes = {.inject = {"on=launch,do=trap", "on=copy,do=trap"}}})
                .unused_rules,
            std::vector<std::string>{R"(the rule "on=copy,do=trap" matched nothing)"});
}

TEST(RuleMatcher, SkipsCountsAndDrawsFromTheSeed) {
  TraceBuilder b;
  const StreamId stream = b.stream();
  for (int launch = 0; launch < 1000; ++launch) b.launch(stream);
  const Model model(b.build());
  EXPECT_EQ(hit(model, "on=launch,skip=10,count=2,do=trap"), (std::vector{OpId{12}, OpId{13}}));
  EXPECT_TRUE(hit(model, "on=launch,percent=0,do=trap").empty());
  const std::string some = "on=launch,percent=30,do=trap";
  EXPECT_NEAR(static_cast<double>(hit(model, some, 1).size()), 300, 50);
  EXPECT_EQ(hit(model, some, 1), hit(model, some, 1));
  EXPECT_NE(hit(model, some, 1), hit(model, some, 2));
}

Plan full_plan() {
  return {.trace = TraceId{0xab},
          .order = Order::seeded,
          .seed = UINT64_MAX,
          .seeded_steps = 0,
          .waits = {{OpId{12}, OpId{14}}},
          .memory = {.fill = 165, .unmap_freed = true},
          .changes = {.inject = {"on=launch,do=trap"}},
          .control = {.waits = {{OpId{3}, OpId{4}}}}};
}

TEST(PlanParser, RoundTrips) {
  EXPECT_EQ(parse_plan(to_json(full_plan())), full_plan());
  EXPECT_EQ(parse_plan(to_json(Plan{})), Plan{});
}

TEST(PlanParser, RoundTripsWhatAProofNeeds) {
  const Range range{Address{0x7f00000000f1}, 100};
  const Plan plan{
      .order = Order::sync,
      .seed = 3,
      .memory = {.shared_fill = 0, .ignored_byte = 0x7b},
      .changes = {.overwrites = {{OpId{4}, {range}, 0xff}, {OpId{5}, {range, 0xf0f0'0000'0000'0001}, 0}},
                  .late_sources = {OpId{6}, OpId{7}},
                  .jitter = {{OpId{8}}, 1000, {0x70, 0x90}}},
      .task = task::Measure{},
      .control = {.fill = 9}};
  EXPECT_EQ(parse_plan(to_json(plan)), plan);
}

TEST(PlanParser, APlanHasOneTask) {
  EXPECT_TRUE(has(rejection([] { parse_plan(R"({"order": "sync", "probe": true, "peek": {"before": 1}})"); }),
                  "only one of"));
  EXPECT_EQ(parse_plan(R"({"probe": false, "experiments": []})"), Plan{});
}

TEST(PlanParser, ReadsAPlanAsAnEditorOrAPersonLeavesIt) {
  EXPECT_EQ(parse_plan(
                "\xef\xbb\xbf{\r\n // Edited.\r\n"
                R"("Trace": "00AB", "ORDER": " Seeded", "seed": "18446744073709551615", "seeded-steps": 0.0,)"
                R"("waits": {"Operation": "#12", "after": "14"}, "inject": "on=launch,do=trap",)"
                R"("fill": "0xA5", "unmap_freed": "True", "version": null,)"
                R"("control_waits": [{"operation": 3, "after": 4}])"
                "\r\n}\r\n"),
            full_plan());
}

TEST(PlanParser, NamesTheKeyAtFault) {
  for (const auto& [text, message] : Examples{
           {"", "it is not JSON"},
           {"[]", "is not an object"},
           {std::string(100'000, '['), "nested too deeply"},
           {R"({"sead": 1})", "'sead' is not a key; did you mean 'seed'?"},
           {R"({"contrl_wait": 1})", "did you mean 'control_waits'?"},
           {R"({"seed": 1, "Seed": 2})", "Seed: it is given twice"},
           {R"({"seed": -1})", "seed: -1 is not a whole number"},
           {R"({"seed": 1.5})", "seed: 1.5 is not a whole number"},
           {R"({"seed": 1e19})", "seed: 1e+19 is not a whole number"},
           {R"({"version": 2})", "version: this plan is from a newer culprit"},
           {R"({"trace": "xyz"})", "trace: \"xyz\" is not a trace's id"},
           {R"({"order": "random"})", "order: 'random' is not an order"},
           {R"({"seeded_steps": 3})", "seeded_steps: it needs the order 'seeded'"},
           {R"({"order": "seeded"})", "seed: the order 'seeded' needs one"},
           {R"({"probe": true})", "probe: it needs the order 'sync' or 'seeded'"},
           {R"({"probe": 1})", "probe: 1 is not true or false"},
           {R"({"overwrites": {"before": 1, "address": 8, "size": 8}})", "overwrites: it needs the order"},
           {R"({"overwrites": {"before": 1, "address": 8}})", "overwrites: each needs 'before', 'address'"},
           {R"({"overwrites": {"value": 256}})", "overwrites: value: 256 is over 255"},
           {R"({"overwrites": {"adress": 8}})", "did you mean 'address'?"},
           {R"({"jitter": {"launches": 1, "nanoseconds": 5}})", "jitter: it needs the order"},
           {R"({"jitter": {"launches": 1}})", "jitter: it needs 'launches' and 'nanoseconds'"},
           {R"({"jitter": {"nanoseconds": 10000001}})", "jitter: nanoseconds: 10000001 is over"},
           {R"({"late_sources": ["x"]})", "late_sources: \"x\" is not a whole number"},
           {R"({"ignored_byte": 256})", "ignored_byte: 256 is over 255"},
           {R"({"control_fill": 256})", "control_fill: 256 is over 255"},
           {R"({"fill": 256})", "fill: 256 is over 255"},
           {R"({"unmap_freed": 1})", "unmap_freed: 1 is not true or false"},
           {R"({"waits": [{"operation": 3}]})", "waits: each needs 'operation' and 'after'"},
           {R"({"waits": [{"operation": 3, "after": "x"}]})", "waits: after: \"x\" is not a whole number"},
           {R"({"inject": ["on=launch"]})", "inject: in the rule \"on=launch\": do: it is missing"},
       }) {
    EXPECT_TRUE(has(rejection([&] { parse_plan(text); }), message));
  }
}

}  // namespace
}  // namespace culprit::testing
