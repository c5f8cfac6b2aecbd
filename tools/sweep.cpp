#include <algorithm>
#include <iostream>

#include "capture_format/error.h"
#include "capture_format/units.h"
#include "diagnose/names.h"
#include "diagnose/printable.h"
#include "interpose/settings.h"
#include "tools/live/recovery.h"
#include "tools/report/json_report.h"
#include "tools/report/output.h"
#include "tools/report/progress_line.h"
#include "tools/report/table.h"
#include "tools/report/text_report.h"

namespace culprit {
namespace {

struct SweptSite {
  SiteKey key;
  // Its first call in the control.
  size_t trace = 0;
  OpId operation;
  Recovery recovery;
  std::string command;
};

std::string action_for(const SweepOptions& options, CallKind kind) {
  if (!options.action.empty()) return options.action;
  if (kind == CallKind::alloc || kind == CallKind::host_alloc) return "oom";
  return kind == CallKind::launch ? "error:701" : "error:1";
}

// This run's share. They are numbered in the order of their keys, which no timing changes.
std::vector<SweptSite> sites_of(const LiveRun& control, CallKind kind, const SweepOptions& options) {
  std::map<SiteKey, SweptSite> all;
  for (size_t index = 0; const Trace& trace : control.traces) {
    for (const Operation& operation : trace.operations) {
      const CallKind its_kind = operation.is<GraphLaunch>() ? CallKind::launch : call_kind_of(operation);
      if (its_kind != kind || operation.in_graph || !operation.succeeded()) continue;
      const SiteKey key = site_key(trace, operation);
      all.try_emplace(key, SweptSite{key, index, operation.id});
    }
    ++index;
  }
  std::vector<SweptSite> share;
  for (uint64_t number = 0; const auto& [key, site] : all) {
    if (number++ >= options.seed && share.size() < options.runs) share.push_back(site);
  }
  std::ranges::sort(share, {}, [](const SweptSite& site) { return std::pair(site.trace, site.operation); });
  return share;
}

std::string why_not_a_control(const LiveRun& run, const LiveRun& first) {
  if (!run.failures.empty()) return run.failures.front();
  if (run.traces.empty()) return "no process started CUDA";
  if (run.status.timed_out || run.status.signal != 0 || run.status.code != first.status.code ||
      run.fatal_error() || run.check_failed) {
    return std::format("with nothing injected, the program fails too; see {}", run.folder.string());
  }
  return {};
}

class Sweep {
 public:
  Sweep(const SweepOptions& options, const std::filesystem::path& folder)
      : options_(options), folder_(folder), campaign_(options.record, options.check, folder) {}

  void run(CallKind kind) {
    ProgressLine progress;
    progress.show("control");
    control_ = campaign_.run();
    campaign_.keep(control_, "control");
    std::string problem = why_not_a_control(control_, control_);
    LiveRun second;
    if (problem.empty()) {
      campaign_.keep(second = campaign_.run(), "control-2");
      problem = why_not_a_control(second, control_);
    }
    if (!problem.empty()) {
      doubts_.push_back(problem);
      return;
    }
    const Baseline baseline(control_, second);
    if (baseline.output_varies())
      notes_.emplace_back("the program's output varies by itself, so only --check can judge it");
    if (std::ranges::any_of(control_.traces, &Trace::ends_in_flight_mode)) {
      doubts_.emplace_back("the control was recorded in flight mode, so call sites may be missing");
    }
    const std::vector<SweptSite> wanted = sites_of(control_, kind, options_);
    if (wanted.empty() && options_.seed == 0)
      doubts_.push_back(std::format("the program made no call of the kind {}", call_kind_name(kind)));
    for (SweptSite site : wanted) {
      progress.show(std::format("site {} of {}", sites_.size() + 1, wanted.size()));
      const Campaign::Changes changes{
          {inject_variable, rule_for_one_call(kind, site.key, 0, action_for(options_, kind))}};
      LiveRun run = campaign_.run(changes);
      site.recovery = baseline.judge(run, site.key);
      site.command = campaign_.command_line(changes);
      if (site.recovery.is_bug() || site.recovery.leaked_bytes != 0)
        campaign_.keep(run, std::format("site-{:016x}", site.key));
      sites_.push_back(std::move(site));
    }
  }

  void add_doubt(std::string doubt) { doubts_.push_back(std::move(doubt)); }

  int deliver(const JsonOutput& output) {
    std::vector<Recovery*> recoveries;
    recoveries.reserve(sites_.size());
    for (SweptSite& site : sites_) recoveries.push_back(&site.recovery);
    judge_leaks_at_exit(recoveries);
    if (const auto missed = std::ranges::count(recoveries, Recovery::Kind::not_reached, &Recovery::kind)) {
      doubts_.push_back(counted(static_cast<uint64_t>(missed), "site was", "sites were") +
                        " not reached again");
    }
    for (size_t index = 0; index < control_.traces.size(); ++index) describe_sites_in(index);

    const Verdict verdict =
        Report{.findings = std::vector<Finding>(findings_.size()), .doubts = doubts_}.verdict();
    std::string text = table_text(rows_) + (rows_.empty() ? "" : "\n") + findings_text_;
    for (const std::string& doubt : doubts_)
      text += std::format("{}: {}\n", verdict == Verdict::found ? "note" : "cannot tell", printable(doubt));
    for (const std::string& note : notes_) text += std::format("note: {}\n", note);
    if (verdict == Verdict::clean)
      text += "clean: the program recovered from every failure, or reported it\n";
    text += printable(std::format("{} swept; the runs to look at are in {}",
                                  counted(sites_.size(), "site", "sites"), folder_.string())) +
            '\n';
    if (output.wants_text()) std::cout << text << std::flush;
    doubts_.insert(doubts_.end(), notes_.begin(), notes_.end());
    output.write_json({{"verdict", verdict_name(verdict)},
                       {"findings", findings_},
                       {"notes", doubts_},
                       {"sites", sites_json_}});
    return exit_code_for(verdict);
  }

 private:
  void describe_sites_in(size_t index) {
    const Trace& trace = control_.traces[index];
    Symbolizer symbols(trace, options_.symbols);
    Report report;
    for (const SweptSite& site : sites_) {
      if (site.trace != index) continue;
      const Operation& operation = trace[site.operation];
      const SourceFrame* caller = symbols.caller(operation);
      const std::string outcome(kind_name(site.recovery.kind));
      rows_.push_back({outcome, short_name(trace, operation), caller != nullptr ? caller->text() : "",
                       site.recovery.detail});
      sites_json_.emplace_back(operation_json(trace, symbols, operation))
          .update({{"site", std::format("{:016x}", site.key)},
                   {"outcome", outcome},
                   {"detail", site.recovery.detail},
                   {"command", site.command}});
      if (!site.recovery.is_bug()) continue;
      report.findings.push_back({.kind = FindingKind::program_failed,
                                 .summary = std::format("{}: when this {} failed, the program {}", outcome,
                                                        short_name(trace, operation), site.recovery.detail),
                                 .operations = {{Role::injected, site.operation}},
                                 .command = site.command});
      findings_text_ += finding_text(trace, symbols, report.findings.back()) + '\n';
    }
    const Json found = json_report(trace, symbols, report)["findings"];
    findings_.insert(findings_.end(), found.begin(), found.end());
  }

  const SweepOptions& options_;
  std::filesystem::path folder_;
  Campaign campaign_;
  LiveRun control_;
  std::vector<SweptSite> sites_;
  std::vector<std::string> doubts_;
  std::vector<std::string> notes_;

  std::vector<Row> rows_;
  std::string findings_text_;
  Json findings_ = Json::array();
  Json sites_json_ = Json::array();
};

}  // namespace

int sweep_command(const SweepOptions& options) {
  const Rule rule =
      parse_rule(std::format("on={},do={}", options.on, options.action.empty() ? "oom" : options.action));
  const auto* kind = std::get_if<CallKind>(&rule.on);
  if (kind == nullptr) throw BadInput("--on: it takes a kind of call, such as alloc or launch");
  const JsonOutput output(options.json);
  Sweep sweep(options, prepare_campaign(options, "sweep"));
  try {
    sweep.run(*kind);
  } catch (const Interrupted& interruption) {
    sweep.add_doubt(interruption.what());
  }
  return sweep.deliver(output);
}

}  // namespace culprit
