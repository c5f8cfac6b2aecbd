#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "live/second_opinion.h"
#include "report/hunt_report.h"
#include "tools/checking.h"
#include "tools/exemptions.h"

namespace culprit {

// Checks the traces of a job's processes, one at a time and within one budget, into one report.
class JobCheck {
 public:
  // The budget starts now. It refers to the limits, the exemptions and the report.
  JobCheck(const SearchLimits& limits, std::vector<std::filesystem::path> symbols,
           std::optional<double> timeout_seconds, Exemptions& exemptions, HuntReport& report);

  // Null for a trace that cannot be read, which is a doubt, and for one with no work to search.
  std::unique_ptr<CheckedProcess> check(const std::filesystem::path& trace);
  void add_to_report(CheckedProcess& process);
  bool checked_any() const { return checked_any_; }
  void finish();

 private:
  const SearchLimits& limits_;
  std::vector<std::filesystem::path> symbols_;
  std::optional<double> timeout_seconds_;
  Exemptions& exemptions_;
  HuntReport& report_;
  Deadline deadline_;
  bool checked_any_ = false;
  uint64_t skipped_ = 0;
};

}  // namespace culprit
