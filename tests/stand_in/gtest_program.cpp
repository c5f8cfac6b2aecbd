// A real GoogleTest program. Each launch's argument tells where it was made.

#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "scenarios.h"

namespace {

int step(uint64_t argument) { return scenario_launch(1, argument, nullptr); }

class Table : public testing::Test {
 protected:
  void SetUp() override { step(2); }
};

TEST_F(Table, Sorts) { EXPECT_EQ(step(3), 0); }

TEST(Join, HasANameTooLongToLieInsideItsString) { std::thread(step, 4).join(); }

class Sizes : public testing::TestWithParam<uint64_t> {};
TEST_P(Sizes, Fit) { EXPECT_EQ(step(GetParam()), 0); }
INSTANTIATE_TEST_SUITE_P(Small, Sizes, testing::Values(5, 6));

// GoogleTest calls it with its lock held.
class LaunchesAtEachResult : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult&) override { step(8); }
};

TEST(Listener, Launches) {
  step(7);
  SUCCEED();
}

TEST(Join, DISABLED_Faults) { EXPECT_NE(scenario_fault(), 0); }

// This runs once GoogleTest has been destroyed.
__attribute__((destructor)) void launch_at_exit() { step(9); }

}  // namespace

int main(int count, char** arguments) {
  testing::InitGoogleTest(&count, arguments);
  testing::UnitTest::GetInstance()->listeners().Append(new LaunchesAtEachResult);
  if (std::getenv("START_CUDA_LATE") == nullptr) step(1);
  return RUN_ALL_TESTS();
}
