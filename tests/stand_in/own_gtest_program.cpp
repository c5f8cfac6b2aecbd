// A program with an unexported stand-in for GoogleTest, as a static link leaves it. Only the first of its
// three launches is in a test that can be read.

#include <array>
#include <string>
#include <utility>

#include "scenarios.h"

namespace testing {

struct UnitTest {
  [[gnu::used, gnu::noinline]] static UnitTest* GetInstance();  // NOLINT(readability-identifier-naming)

  void* vtable = nullptr;
  std::array<const void*, 100>* state = nullptr;
};

UnitTest* UnitTest::GetInstance() {
  static std::array<const void*, 100> state{};
  static UnitTest instance{.state = &state};
  state[1] = &instance;
  return &instance;
}

}  // namespace testing

int main() {
  static const std::pair<void*, std::string> suite{nullptr, "Column"};
  static const std::array<std::string, 2> test{"Column", "Copies"};
  static const std::array<uint64_t, 8> wild{8, 8, 8, 8, 8, 8, 8, 8};
  auto& state = *testing::UnitTest::GetInstance()->state;
  state[30] = &suite;
  uint64_t argument = 0;
  for (const void* current : std::array<const void*, 3>{&test, &wild, reinterpret_cast<void*>(UINTPTR_MAX)}) {
    state[31] = current;
    scenario_launch(1, ++argument, nullptr);
  }
}
