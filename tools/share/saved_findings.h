#pragma once

#include "capture_format/trace.h"
#include "replay/model/plan.h"
#include "report/report.h"

// The findings that a packed or minimized trace holds.

namespace culprit {

struct ProvedFinding {
  Finding finding;
  std::optional<Plan> plan;
};

struct SavedFindings {
  std::vector<ProvedFinding> findings;
  std::vector<std::string> doubts;
  std::vector<std::string> notes;
  // Of a trace with several, the one that they are about.
  GpuId gpu;

  // Reads each finding's plan from its file.
  static SavedFindings from(const Report& report);
  // Nothing if the trace has none. Throws BadInput.
  static std::optional<SavedFindings> in(const Trace& trace);
  std::string text() const;

  // From 1. Throws BadInput.
  const ProvedFinding& at(uint64_t number) const;
};

}  // namespace culprit
