#include "interpose/test_runners/current_test.h"

#include <system_error>

#include "base/log.h"
#include "capture_format/test_names.h"
#include "interpose/test_runners/ctest.h"
#include "interpose/test_runners/gtest.h"
#include "interpose/test_runners/pytest.h"

namespace culprit {

void CurrentTest::start() {
  ctest_ = find_ctest_test();
  follow_pytest();
  try {
    follow_gtest();
  } catch (const std::system_error& problem) {
    // A sandbox that forbids the reads must cost only the names.
    debug_log("cannot follow GoogleTest: {}", problem.what());
  }
}

std::string_view CurrentTest::around(std::string_view ranges, std::string& scratch) const {
  const std::string* pytest = current_pytest_test();
  const std::string* gtest = current_gtest_test();
  if (ctest_.empty() && pytest == nullptr && gtest == nullptr) return ranges;
  std::string name = ctest_;
  for (const std::string* inner : {pytest, gtest}) {
    // gtest_discover_tests names each of ctest's tests after the one that it runs.
    if (inner != nullptr && !name.ends_with(*inner)) name += (name.empty() ? "" : "::") + *inner;
  }
  return scratch = within_test(name, ranges);
}

}  // namespace culprit
