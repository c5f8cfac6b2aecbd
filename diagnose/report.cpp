#include "diagnose/report.h"

#include <array>

namespace culprit {

// Each list is in the order of its enum.

std::string_view kind_name(FindingKind kind) {
  return std::array{"race", "fault", "wrong-result"}.at(static_cast<size_t>(kind));
}

std::string_view role_name(Role role) {
  return std::array{"first", "second", "guilty", "candidate", "surfaced", "echo", "readback"}.at(
      static_cast<size_t>(role));
}

std::string_view verdict_name(Verdict verdict) {
  return std::array{"clean", "found", "inconclusive"}.at(static_cast<size_t>(verdict));
}

}  // namespace culprit
