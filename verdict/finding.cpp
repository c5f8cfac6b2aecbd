#include "verdict/finding.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/search.h"

namespace culprit {
OpId with_role(const Finding& finding, Role role) {
  const Involved* found = first_with(finding.operations, role, &Involved::role);
  return found != nullptr ? found->operation : OpId{};
}

void sort_by_severity(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.kind >= FindingKind::fault, !finding.error, finding.kind);
  });
}

}  // namespace culprit
