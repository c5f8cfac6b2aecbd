#include "report/sweep_report.h"

#include "base/printable.h"
#include "base/units.h"
#include "diagnose/names.h"
#include "report/text_report.h"

namespace culprit {

SweepReport::SweepReport(std::span<const Trace> control, std::span<const SweptSite> sites,
                         std::vector<std::string> doubts,
                         const std::vector<std::filesystem::path>& symbol_folders)
    : doubts_(std::move(doubts)) {
  std::ranges::transform(doubts_, std::back_inserter(ledger_.doubts), in_words);
  for (size_t index = 0; index < control.size(); ++index) {
    Symbolizer symbols(control[index], symbol_folders);
    for (const SweptSite& site : sites) {
      if (site.trace == index) add(control[index], symbols, site);
    }
  }
}

void SweepReport::add(const Trace& trace, Symbolizer& symbols, const SweptSite& site) {
  const Operation& operation = trace[site.operation];
  const SourceFrame* caller = origin_of(trace, symbols, operation).lead();
  const std::string outcome(name_of(site.recovery.kind));
  rows_.push_back(
      {outcome, short_name(trace, operation), caller != nullptr ? caller->text() : "", site.recovery.detail});
  sites_.emplace_back(operation_json(trace, symbols, operation))
      .update({{"site", site_text(site.key)},
               {"outcome", outcome},
               {"detail", site.recovery.detail},
               {"command", site.command}});
  if (!site.recovery.is_bug()) return;
  const Finding finding{.kind = FindingKind::program_failed,
                        .summary = std::format("{}: when this {} failed, the program {}", outcome,
                                               short_name(trace, operation), site.recovery.detail),
                        .operations = {{Role::injected, site.operation}},
                        .command = site.command};
  ledger_.add(finding);
  findings_text_ += finding_text(trace, symbols, finding, Source::shown) + '\n';
  findings_.push_back(json_report(trace, symbols, {.findings = {finding}})["findings"][0]);
}

std::string SweepReport::text(std::string_view checked, const std::filesystem::path& folder) const {
  std::string text =
      table_text(rows_) + (rows_.empty() ? "" : "\n") + findings_text_ + doubts_text(verdict(), doubts_);
  if (verdict() == Verdict::clean) text += std::format("clean: {}\n", checked);
  return text +
         printable(std::format("{} swept; the runs to look at are in {}",
                               counted(rows_.size(), "site", "sites"), folder.string())) +
         '\n';
}

Json SweepReport::json() const {
  return {{"verdict", name_of(verdict())}, {"findings", findings_}, {"notes", doubts_}, {"sites", sites_}};
}

}  // namespace culprit
