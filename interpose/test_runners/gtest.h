#pragma once

#include <string>

namespace culprit {

// Starts to follow GoogleTest, if this process has it.
void follow_gtest();

// "Suite.Test", or null between tests. The name lives for ever.
const std::string* current_gtest_test();

}  // namespace culprit
