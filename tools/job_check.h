#pragma once

#include <filesystem>
#include <functional>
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

  using Taker = std::function<void(std::unique_ptr<CheckedProcess>)>;
  // Gives `take` each GPU's part that has work to search, or just the one that is named. A trace that cannot
  // be read is a doubt.
  void check(const std::filesystem::path& trace, GpuId only, const Taker& take);
  void add_to_report(CheckedProcess& process);
  bool checked_any() const { return checked_any_; }
  void finish();

 private:
  // False if it has no work to search.
  bool check(CheckedProcess& process);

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
