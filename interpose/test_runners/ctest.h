#pragma once

#include <string>

namespace culprit {

// The test for which ctest started this process or an ancestor. Empty if there is none, or if several tests
// are started in just the same way.
std::string find_ctest_test();

}  // namespace culprit
