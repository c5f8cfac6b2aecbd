#pragma once

#include <set>

#include "report/json_report.h"

namespace culprit {

// The findings of an earlier report, to be looked for again in a rebuilt program.
class Verification {
 public:
  // Takes a JSON report, or the folder that a hunt left. Throws BadInput.
  explicit Verification(const std::filesystem::path& report);
  // A hunt's folder stands for the report in it.
  static std::filesystem::path report_at(const std::filesystem::path& given);

  enum class Status { still_there, fixed, not_exercised };
  struct Result {
    std::string id;
    std::string summary;
    Status status{};
    std::string reason;
  };

  // `report` is the new one; `sites` names what was run and checked in full.
  std::vector<Result> judge(const Json& report, const std::set<std::string>& sites) const;

  static std::string_view status_name(Status status);

 private:
  struct Earlier {
    std::string id;
    std::string kind;
    std::string summary;
    std::vector<std::string> sites;
  };

  static std::vector<Earlier> read_findings(const Json& list);

  std::vector<Earlier> findings_;
};

}  // namespace culprit
