#include "verdict/tests.h"

#include "base/search.h"
#include "capture_format/test_names.h"

namespace culprit {

std::vector<std::string> tests_of(const Trace& trace, const Finding& finding) {
  std::vector<std::string> tests;
  for (const Involved& involved : finding.operations) {
    std::string test = is_essential(involved.role) ? test_of(trace, trace[involved.operation]) : "";
    if (!test.empty() && !contains(tests, test)) tests.push_back(std::move(test));
  }
  return tests;
}

}  // namespace culprit
