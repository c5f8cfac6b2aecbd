#pragma once

#include <string>
#include <string_view>

#include "capture_format/trace.h"

// A test is stored as an NVTX range around its operations, named "test: NAME". So a runner that the
// recorder does not know can name its tests too, by opening such a range.

namespace culprit {

// The text of these open ranges, with the test around them.
std::string within_test(std::string_view test, std::string_view ranges);

// Empty for an operation outside every test.
std::string test_of(const Trace& trace, const Operation& operation);
// The open ranges other than the test. Empty if there are none.
std::string ranges_of(const Trace& trace, const Operation& operation);

}  // namespace culprit
