#include "diagnose/report.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace culprit {

void sort_by_severity(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.kind >= FindingKind::fault, !finding.error, finding.kind);
  });
}

// Each list is in the order of its enum.

std::string_view kind_name(FindingKind kind) {
  return std::array{"use-after-free",   "out-of-bounds", "invalid-pointer",    "race",
                    "host-buffer-race", "kernel-race",   "uninitialized-read", "fault",
                    "wrong-result",     "program-failed"}
      .at(static_cast<size_t>(kind));
}

std::string_view role_name(Role role) {
  return std::array{"first",      "second",   "guilty",  "candidate", "readback", "access",
                    "copy",       "injected", "delayed", "surfaced",  "echo",     "free",
                    "allocation", "carrier",  "witness", "reuse"}
      .at(static_cast<size_t>(role));
}

std::string_view verdict_name(Verdict verdict) {
  return std::array{"clean", "found", "inconclusive"}.at(static_cast<size_t>(verdict));
}

}  // namespace culprit
