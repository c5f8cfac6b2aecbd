#pragma once

#include "replay/model/model.h"
#include "report/html.h"
#include "report/json_report.h"
#include "verdict/verification.h"

namespace culprit {

// The reports of every process of one hunt, as one.
class HuntReport {
 public:
  // It says of each earlier finding whether it is still there.
  explicit HuntReport(std::vector<EarlierFinding> to_verify = {}) : to_verify_(std::move(to_verify)) {}

  // `checked` says whether an operation was within the search.
  void add(const Model& model, Symbolizer& symbols, const Ledger& ledger,
           const std::function<bool(const Operation&)>& checked);
  // The result of --live, whose finding is left out if a cause has absorbed it.
  void add_live(const Trace& trace, Symbolizer& symbols, const Ledger& ledger, bool absorbed);
  void add_doubt(const std::string& doubt);
  void add_note(const std::string& note);

  Verdict verdict() const;
  // With more than one process, each part is headed by its trace.
  std::string text() const;
  Json json() const;
  Html page() const;

 private:
  struct Part {
    std::string heading;
    std::string text;
    Verdict verdict{};
    Json json;
    Html page;
  };

  static Part part_for(std::string heading, const Trace& trace, Symbolizer& symbols, const Ledger& ledger);
  CheckedAgain& keep(const Trace& trace, Symbolizer& symbols, const Ledger& ledger);
  // Those with findings come first.
  std::vector<const Part*> shown() const;
  std::string closing() const;

  std::vector<Part> parts_;
  // Its JSON is whole, but its text and verdict leave out what was absorbed.
  std::optional<Part> live_;
  std::vector<std::string> doubts_;
  std::vector<std::string> notes_;
  std::vector<Coverage> coverages_;
  std::vector<EarlierFinding> to_verify_;
  // Kept only where there is something to verify.
  std::vector<CheckedAgain> checked_again_;
};

}  // namespace culprit
