#pragma once

#include <string>

namespace culprit {

// Starts to follow the test that pytest runs in this process, or ran to start it.
void follow_pytest();

// Null between tests. The name lives for ever.
const std::string* current_pytest_test();

}  // namespace culprit
