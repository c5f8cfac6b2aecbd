#include "verdict/finding.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/error.h"

namespace culprit {
namespace {

// Each list is in the order of its enum.
constexpr auto kinds = std::to_array<std::string_view>(
    {"use-after-free", "out-of-bounds", "invalid-pointer", "race", "host-buffer-race", "kernel-race",
     "uninitialized-read", "fault", "wrong-result", "program-failed"});
constexpr auto roles = std::to_array<std::string_view>(
    {"first", "second", "guilty", "candidate", "readback", "access", "copy", "injected", "delayed",
     "surfaced", "echo", "free", "allocation", "carrier", "witness", "reuse"});

ptrdiff_t index_in(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw BadInput(std::format("'{}' is unknown", name));
  return found - names.begin();
}

}  // namespace

OpId with_role(const Finding& finding, Role role) {
  const auto found = std::ranges::find(finding.operations, role, &Involved::role);
  return found != finding.operations.end() ? found->operation : OpId{};
}

void sort_by_severity(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.kind >= FindingKind::fault, !finding.error, finding.kind);
  });
}

std::string_view kind_name(FindingKind kind) { return kinds.at(static_cast<size_t>(kind)); }
std::string_view role_name(Role role) { return roles.at(static_cast<size_t>(role)); }
FindingKind kind_named(std::string_view name) { return static_cast<FindingKind>(index_in(kinds, name)); }
Role role_named(std::string_view name) { return static_cast<Role>(index_in(roles, name)); }

std::string_view verdict_name(Verdict verdict) {
  return std::array{"clean", "found", "inconclusive"}.at(static_cast<size_t>(verdict));
}

}  // namespace culprit
