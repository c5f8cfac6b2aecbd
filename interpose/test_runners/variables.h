#pragma once

// What `culprit` tells the recorder about test runners.

namespace culprit {

// pytest's own: "FILE::TEST (STAGE)". The processes that a test starts inherit it.
constexpr const char* pytest_variable = "PYTEST_CURRENT_TEST";
// What that held for `culprit` itself. A test that runs culprit is not one of the program's.
constexpr const char* outer_test_variable = "CULPRIT_OUTER_TEST";
// Names a file with what `ctest --show-only=json-v1` printed.
constexpr const char* ctest_list_variable = "CULPRIT_CTEST_LIST";

}  // namespace culprit
