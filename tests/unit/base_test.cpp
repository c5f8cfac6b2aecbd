#include <gmock/gmock.h>

#include <map>
#include <thread>

#include "base/assertion.h"
#include "base/enum_names.h"
#include "base/error.h"
#include "base/log.h"
#include "base/search.h"
#include "base/timings.h"

namespace culprit::testing {
namespace {

using namespace std::chrono_literals;

TEST(Timings, AnInnerPhaseKeepsItsTimeAndReplaysFromTheOuterOne) {
  const auto started = std::chrono::steady_clock::now();
  for (int round = 0; round < 2; ++round) {
    const Phase outer("outer");
    {
      const Phase inner("inner");
      count_replay();
      count_replay();
      std::this_thread::sleep_for(10ms);
    }
    count_replay();
  }
  const auto whole = std::chrono::steady_clock::now() - started;
  const std::vector<PhaseTotal> totals = phase_totals();
  const PhaseTotal* outer = first_with(totals, "outer", &PhaseTotal::name);
  const PhaseTotal* inner = first_with(totals, "inner", &PhaseTotal::name);
  ASSERT_EQ(inner, outer + 1);
  EXPECT_EQ(outer->replays, 2);
  EXPECT_EQ(inner->replays, 4);
  EXPECT_GE(inner->time, 20ms);
  EXPECT_LE(outer->time + inner->time, whole);
  EXPECT_EQ(totals.back().name, "other");
}

// A process reads the variable only once, so each of these needs a new one.
[[noreturn]] void log_with(const char* level) {
  setenv("CULPRIT_LOG", level, 1);
  debug_log("step {}", 7);
  say("two\nlines");
  _exit(0);
}

TEST(Log, SpeaksOnlyWhenAsked) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exits = ::testing::ExitedWithCode(0);
  EXPECT_EXIT(log_with("1"), exits, "^culprit: \\[[0-9]+ [0-9:.]+\\] step 7\n");
  EXPECT_EXIT(log_with("0"), exits, "^culprit: two.x0alines\n$");
  EXPECT_EXIT(log_with(""), exits, "^culprit: two.x0alines\n$");
}

TEST(Assertion, NamesItsClaimAndItsPlace) {
  EXPECT_NO_THROW(ensure(true, "all is well"));
  EXPECT_THAT([] { ensure(false, "all is well"); },
              ::testing::ThrowsMessage<std::logic_error>(
                  ::testing::ContainsRegex("at base_test.cpp:[0-9]+: it should hold that all is well")));
}

TEST(Searches, GiveTheItemOrNull) {
  const std::vector<int> sorted{10, 20, 30};
  EXPECT_EQ(first_where(sorted, [](int item) { return item > 10; }), &sorted[1]);
  EXPECT_EQ(first_with(sorted, 25), nullptr);
  EXPECT_TRUE(contains(sorted, -30, std::negate()));
  EXPECT_FALSE(contains(sorted, -30));
  EXPECT_EQ(last_up_to(sorted, 9, std::identity()), nullptr);
  EXPECT_EQ(last_up_to(sorted, 20, std::identity()), &sorted[1]);
  EXPECT_EQ(last_up_to(sorted, 99, std::identity()), &sorted[2]);

  const std::map<int, char> map{{10, 'a'}, {20, 'b'}};
  EXPECT_EQ(value_at(map, 20), &map.at(20));
  EXPECT_EQ(value_at(map, 19), nullptr);
  EXPECT_EQ(last_up_to(map, 9), nullptr);
  EXPECT_EQ(last_up_to(map, 19)->second, 'a');
  EXPECT_EQ(last_up_to(map, 20)->second, 'b');
}

enum class Side { host, other_gpu };
constexpr auto names_of(Side) { return names("host", "other-gpu"); }

TEST(EnumNames, GoBothWays) {
  EXPECT_THAT(all_values<Side>(), ::testing::ElementsAre(Side::host, Side::other_gpu));
  EXPECT_EQ(name_of(Side::other_gpu), "other-gpu");
  EXPECT_EQ(enum_named<Side>("Other_GPU", "a side"), Side::other_gpu);
  EXPECT_THAT([] { enum_named<Side>("hots", "a side"); },
              ::testing::ThrowsMessage<BadInput>(::testing::HasSubstr("'hots' is not a side")));
}

}  // namespace
}  // namespace culprit::testing
