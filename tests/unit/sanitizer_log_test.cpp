// What compute-sanitizer 13.0 prints.

#include "checks.h"
#include "replay/engine/sanitizer_run.h"

namespace culprit::testing {
namespace {

using Accesses = std::vector<RacecheckAccess>;

constexpr const char* hazard =
    "========= COMPUTE-SANITIZER\n"
    "========= Error: Race reported between Write access at k(int*)+0x70 in /src/a.cu:13\n"
    "=========     and Read access at k(int*)+0x90 in /src/a.cu:16 [1024 hazards]\n"
    "========= \n";
constexpr const char* warning =
    "========= Warning: Race reported between Write access at k(int*)+0x10 in /src/a.cu:3\n"
    "=========     and Read access at k(int*)+0x20 in /src/a.cu:4 [32 hazards]\n"
    "========= \n";
constexpr const char* summary = "========= RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)\n";

Accesses both_sides() { return {{true, 0x70, "a.cu:13"}, {false, 0x90, "a.cu:16"}}; }

TEST(SanitizerLog, GivesBothSidesOfAHazard) {
  EXPECT_EQ(racecheck_errors(std::string(hazard) + summary), both_sides());
}

TEST(SanitizerLog, LeavesOutWarningsAndRepeats) {
  EXPECT_EQ(racecheck_errors(std::string(warning) + hazard + warning + hazard + summary), both_sides());
  EXPECT_EQ(racecheck_errors(warning), Accesses{});
}

TEST(SanitizerLog, GivesOffsetsWhereThereAreNoLineTables) {
  EXPECT_EQ(racecheck_errors("========= Error: Race reported between Read access at k(int*)+0x1a0\n"
                             "=========     and Write access at k(int*)+0xb0 [4 hazards]\n"),
            (Accesses{{false, 0x1a0, ""}, {true, 0xb0, ""}}));
}

TEST(SanitizerLog, CountsErrorsOnlyIfTheToolFinished) {
  EXPECT_EQ(errors_in(std::string(hazard) + summary), 1U);
  EXPECT_EQ(errors_in("========= RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)\n"), 0U);
  EXPECT_EQ(errors_in("========= ERROR SUMMARY: 257 errors\n"), 257U);
  for (const char* log : {"", hazard, "========= ERROR SUMMARY: "}) EXPECT_FALSE(errors_in(log)) << log;
}

}  // namespace
}  // namespace culprit::testing
