#pragma once

#include "replay/model/model.h"
#include "report/html_report.h"
#include "report/json_report.h"
#include "report/junit_report.h"
#include "verdict/verification.h"

namespace culprit {

// The reports of every process of one hunt or job, as one.
class HuntReport {
 public:
  // It says of each earlier finding whether it is still there.
  explicit HuntReport(std::vector<EarlierFinding> to_verify = {}) : to_verify_(std::move(to_verify)) {}

  // Both come before any process is added. `junit` needs the first.
  void keep_test_cases() { test_cases_.emplace(); }
  // A finding from the same stacks as one in an earlier process is then told only there.
  void merge_equal_findings() { merges_ = true; }

  // `checked` says whether an operation was within the search.
  void add(const Model& model, Symbolizer& symbols, const Ledger& ledger,
           const std::function<bool(const Operation&)>& checked);
  // A process with no work within the search.
  void add_left_out(const Trace& trace);
  // The result of --live, whose finding is left out if a cause has absorbed it.
  void add_live(const Trace& trace, Symbolizer& symbols, const Ledger& ledger, bool absorbed);
  void add_doubt(const std::string& doubt);
  // The doubt that a process could not be recorded or read.
  void add_lost_process(const std::string& doubt);
  void add_note(const std::string& note);

  Verdict verdict() const;
  // With more than one process, each part is headed by its trace.
  std::string text() const;
  Json json() const;
  Html page() const;
  std::string junit() const;

 private:
  struct Part {
    std::string heading;
    std::string text;
    Verdict verdict{};
    Json json;
    PagePart page;
  };

  // A finding, and the traces that have it.
  struct Merged {
    std::string id;
    std::vector<std::string> traces;
  };

  static Part part_for(std::string heading, const Trace& trace, Symbolizer& symbols, const Report& report);
  void merge_findings(const Trace& trace, Symbolizer& symbols, Report& report);
  CheckedAgain& keep(const Trace& trace, Symbolizer& symbols, const Ledger& ledger);
  // Those with findings come first.
  std::vector<const Part*> shown() const;
  std::string closing() const;
  // The same without the doubts.
  std::string closing_notes() const;

  // A process has one for each of its GPUs.
  std::vector<Part> parts_;
  std::set<std::filesystem::path> processes_;
  // Its JSON is whole, but its text and verdict leave out what was absorbed.
  std::optional<Part> live_;
  std::vector<std::string> doubts_;
  std::vector<std::string> notes_;
  std::vector<Coverage> coverages_;
  std::vector<EarlierFinding> to_verify_;
  // Kept only where there is something to verify.
  std::vector<CheckedAgain> checked_again_;
  std::optional<JunitReport> test_cases_;
  bool has_lost_process_ = false;
  bool merges_ = false;
  // By what makes two findings equal.
  std::map<std::string, Merged> merged_;
};

}  // namespace culprit
