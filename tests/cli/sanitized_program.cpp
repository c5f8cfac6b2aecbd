// Built with AddressSanitizer, as a test that someone suspects often is. With an argument, it overruns a
// buffer.

#include <cstdio>
#include <vector>

#include "../stand_in/scenarios.h"

#ifdef OWN_DEFAULTS
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "exitcode=77";
}
#endif

int main(int argc, char**) {
  std::vector<uint64_t> launches(1);
  launches[static_cast<size_t>(argc) - 1] = scenario_count(3, nullptr);
  std::printf("%lu launches\n", launches.front());
}
