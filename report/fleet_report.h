#pragma once

#include "diagnose/fleet.h"
#include "diagnose/stragglers.h"
#include "report/html.h"
#include "report/json_report.h"

namespace culprit {

// What `explain` says of many traces. It keeps none of them open.
class FleetReport {
 public:
  explicit FleetReport(bool with_page) : with_page_(with_page) {}

  void add(const Trace& trace, Symbolizer& symbols, const Report& report,
           const std::optional<Standing>& standing);
  void add_doubt(const std::string& doubt) { doubts_.push_back(doubt); }

  Verdict verdict() const;
  std::string text() const;
  Json json() const;
  Html page() const;

 private:
  struct Told {
    std::string text;
    Json json;
    Html page;
  };

  // All that follows the first fault.
  std::string overview() const;
  std::string ranks_text() const;
  std::vector<std::string> all_doubts() const;

  bool with_page_;
  // Both in the order of time.
  std::vector<FleetFault> faults_;
  std::vector<Told> told_;
  // The processes that met no fault, and where each stands, in words.
  std::vector<Rank> ranks_;
  std::vector<std::string> standings_;
  std::vector<std::string> doubts_;
  Verdict worst_ = Verdict::no_fault;
  uint64_t operations_ = 0;
  uint64_t with_gaps_ = 0;
  Json traces_ = Json::array();
};

}  // namespace culprit
