#include "report/fleet_report.h"

#include <algorithm>
#include <ranges>

#include "base/printable.h"
#include "base/units.h"
#include "report/html_report.h"
#include "report/standing_report.h"
#include "report/table.h"
#include "report/text_report.h"

namespace culprit {
namespace {

std::string time_text(uint64_t unix_nanoseconds) {
  using namespace std::chrono;
  return std::format("{:%FT%T}Z", sys_time<milliseconds>(milliseconds(unix_nanoseconds / 1'000'000)));
}

std::string groups_text(std::string_view title, const std::vector<FaultGroup>& groups, std::string_view one,
                        std::string_view many) {
  std::vector<Row> rows;
  rows.reserve(groups.size());
  for (const FaultGroup& group : groups) {
    rows.push_back({counted(group.faults, "fault", "faults"), counted(group.spread, one, many), group.name});
  }
  return groups.empty() ? "" : std::format("{}:\n{}", title, table_text(std::move(rows)));
}

Json groups_json(const std::vector<FaultGroup>& groups) {
  Json list = Json::array();
  for (const FaultGroup& group : groups) list.push_back({{"name", group.name}, {"faults", group.faults}});
  return list;
}

}  // namespace

void FleetReport::add(const Trace& trace, Symbolizer& symbols, const Report& report,
                      const std::optional<Standing>& standing) {
  worst_ = std::max(worst_, report.verdict);
  operations_ += report.operations;
  traces_.emplace_back(trace_json(trace))["verdict"] = name_of(report.verdict);
  if (report.verdict == Verdict::inconclusive) ++with_gaps_;
  if (standing) {
    traces_.back()["process"] = standing_json(trace, symbols, *standing);
    ranks_.push_back(rank_of(trace, *standing));
    standings_.push_back(standing_text(trace, symbols, *standing));
  }
  if (report.findings.empty()) return;
  const FleetFault fault = summarize_fault(trace, report.findings.front());
  Json json = json_report(trace, symbols, report)["findings"][0];
  json.update({{"trace", trace.path.string()}, {"time", time_text(fault.unix_nanoseconds)}});
  const auto place =
      std::ranges::upper_bound(faults_, fault.unix_nanoseconds, {}, &FleetFault::unix_nanoseconds) -
      faults_.begin();
  faults_.insert(faults_.begin() + place, fault);
  told_.insert(told_.begin() + place,
               {finding_text(trace, symbols, report.findings.front(), Source::shown), std::move(json),
                with_page_ ? html_report(trace, symbols, report) : Html{}});
}

std::vector<std::string> FleetReport::all_doubts() const {
  std::vector<std::string> doubts = doubts_;
  if (with_gaps_ != 0)
    doubts.push_back(counted(with_gaps_, "trace has", "traces have") +
                     " no fault, but also a gap or no GPU work");
  return doubts;
}

Verdict FleetReport::verdict() const {
  return std::max(worst_, doubts_.empty() ? Verdict::no_fault : Verdict::inconclusive);
}

std::string FleetReport::text() const {
  if (faults_.empty()) return overview();
  return printable(std::format("the first fault, at {}, is in {}",
                               time_text(faults_.front().unix_nanoseconds), faults_.front().trace.string())) +
         '\n' + told_.front().text + overview();
}

Html FleetReport::page() const {
  Html page = told_.empty() ? html_verdict(verdict()) : told_.front().page;
  page += html_lines(overview());
  for (const Told& told : told_ | std::views::drop(1)) page += told.page;
  return page;
}

std::string FleetReport::overview() const {
  std::string text;
  const FleetSummary summary = summarize_fleet(faults_);
  if (!faults_.empty()) {
    const uint64_t first = faults_.front().unix_nanoseconds;
    std::vector<Row> rows;
    for (size_t index = 0; const FleetFault& fault : faults_) {
      const std::string others =
          fault.suspects.size() == 1 ? "" : std::format(" (or {} more)", fault.suspects.size() - 1);
      rows.push_back({std::format("+{:.3f} s", static_cast<double>(fault.unix_nanoseconds - first) / 1e9),
                      error_name(fault.error) + (fault.injected ? " (injected)" : ""),
                      summary.kernels[index++] + others, fault.host,
                      fault.gpu.substr(0, std::string_view("GPU-01234567").size()), fault.trace.string()});
    }
    text += "\nall faults, by each host's own clock:\n" + table_text(std::move(rows)) +
            groups_text("by kernel", summary.by_kernel, "GPU", "GPUs") +
            groups_text("by GPU", summary.by_gpu, "kernel", "kernels") + '\n' +
            printable(summary.conclusion) + '\n';
  }
  text += ranks_text() + doubts_text(verdict(), all_doubts());
  if (verdict() == Verdict::no_fault) {
    text +=
        "no fault: no program met a fatal CUDA error, and nothing else was looked for; for races and the "
        "rest, run `culprit check` on a trace\n";
  }
  return text +
         std::format("{}, {} with a fault\n", counted(traces_.size(), "trace", "traces"), faults_.size());
}

std::string FleetReport::ranks_text() const {
  const Stragglers stragglers = find_stragglers(ranks_);
  std::vector<Row> rows;
  for (size_t place = 0; const Rank& rank : ranks_) {
    if (standings_[place++].empty()) continue;
    const std::chrono::nanoseconds silence = rank.standing.since_last_call;
    rows.push_back({std::string(name_of(rank.standing.state)),
                    rank.stalled_in.empty() ? "" : "in " + rank.stalled_in,
                    silence < std::chrono::seconds(1) ? "" : "no call for " + age_text(silence),
                    rank.process.host, rank.trace.string()});
  }
  if (rows.empty()) return {};
  std::string text = "processes that still run, or did not end cleanly:\n" + table_text(std::move(rows));
  if (!stragglers.behind.empty()) text += '\n' + standings_[stragglers.behind.front()];
  if (!stragglers.conclusion.empty()) text += '\n' + printable(stragglers.conclusion) + '\n';
  return text;
}

Json FleetReport::json() const {
  const Stragglers stragglers = find_stragglers(ranks_);
  Json behind = Json::array();
  for (const size_t place : stragglers.behind) behind.push_back(ranks_[place].trace.string());
  const FleetSummary summary = summarize_fleet(faults_);
  Json findings = Json::array();
  for (const Told& told : told_) findings.push_back(told.json);
  return {{"verdict", name_of(verdict())},
          {"operations", operations_},
          {"readbacks", {{"same", 0}, {"differ", 0}, {"unstable", 0}}},
          {"findings", std::move(findings)},
          {"notes", all_doubts()},
          {"by_kernel", groups_json(summary.by_kernel)},
          {"by_gpu", groups_json(summary.by_gpu)},
          {"conclusion", summary.conclusion},
          {"fell_behind", std::move(behind)},
          {"stall", stragglers.conclusion},
          {"traces", traces_}};
}

}  // namespace culprit
