#pragma once

#include "live/recovery.h"
#include "report/json_report.h"
#include "report/table.h"

namespace culprit {

struct SweptSite {
  SiteKey key;
  // Its first call in the control.
  size_t trace = 0;
  OpId operation;
  Recovery recovery;
  std::string command;
};

// What a program did when each of its call sites failed.
class SweepReport {
 public:
  SweepReport(std::span<const Trace> control, std::span<const SweptSite> sites,
              std::vector<std::string> doubts, const std::vector<std::filesystem::path>& symbol_folders);

  Verdict verdict() const { return judge(ledger_); }
  // `checked` is for the line that says "clean".
  std::string text(std::string_view checked, const std::filesystem::path& folder) const;
  Json json() const;

 private:
  void add(const Trace& trace, Symbolizer& symbols, const SweptSite& site);

  Ledger ledger_{.search = SearchKind::other};
  std::vector<std::string> doubts_;
  std::vector<Row> rows_;
  std::string findings_text_;
  Json findings_ = Json::array();
  Json sites_ = Json::array();
};

}  // namespace culprit
