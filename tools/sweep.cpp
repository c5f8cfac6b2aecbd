#include <algorithm>

#include "base/error.h"
#include "base/progress_line.h"
#include "base/timings.h"
#include "base/units.h"
#include "interpose/settings.h"
#include "report/colour.h"
#include "report/sweep_report.h"
#include "tools/campaign_folder.h"
#include "tools/commands.h"
#include "tools/output.h"

namespace culprit {
namespace {

struct SweepOptions : LiveOptions {
  std::string on;
  std::string action;
  uint64_t runs = UINT64_MAX;
};

std::string action_for(const SweepOptions& options, CallKind kind) {
  if (!options.action.empty()) return options.action;
  if (kind == CallKind::alloc || kind == CallKind::host_alloc) return "oom";
  return kind == CallKind::launch ? "error:701" : "error:1";
}

std::map<SiteKey, SweptSite> sites_of(const LiveRun& control, CallKind kind) {
  std::map<SiteKey, SweptSite> all;
  for (size_t index = 0; const Trace& trace : control.traces) {
    for (const Operation& operation : trace.operations) {
      if (live_kind_of(trace, operation) != kind || !operation.succeeded()) continue;
      const SiteKey key = site_key(trace, operation);
      all.try_emplace(key, SweptSite{key, index, operation.id});
    }
    ++index;
  }
  return all;
}

// Sites are numbered in the order of their keys, which no timing changes.
std::vector<SweptSite> share_of(const std::map<SiteKey, SweptSite>& all, const SweepOptions& options) {
  std::vector<SweptSite> share;
  for (uint64_t number = 0; const auto& [key, site] : all) {
    if (number++ >= options.seed && share.size() < options.runs) share.push_back(site);
  }
  std::ranges::sort(share, {}, [](const SweptSite& site) { return std::pair(site.trace, site.operation); });
  return share;
}

std::string why_not_a_control(const LiveRun& run) {
  if (!run.failures.empty()) return run.failures.front();
  if (run.traces.empty()) return "no process started CUDA";
  if (run.status.timed_out || run.status.signal != 0 || run.status.code != 0 || run.fatal_error() ||
      run.check_failed) {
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
    std::string problem = why_not_a_control(control_);
    LiveRun second;
    if (problem.empty()) {
      campaign_.keep(second = campaign_.run(), "control-2");
      problem = why_not_a_control(second);
    }
    if (!problem.empty()) {
      doubts_.push_back(problem);
      return;
    }
    Baseline baseline(control_, campaign_.has_check());
    baseline.add(second);
    std::ranges::move(campaign_.unused_rules(control_), std::back_inserter(doubts_));
    if (std::ranges::any_of(control_.traces, &Trace::ends_in_flight_mode)) {
      doubts_.emplace_back("the control was recorded in flight mode, so call sites may be missing");
    }
    const std::map<SiteKey, SweptSite> all = sites_of(control_, kind);
    const std::vector<SweptSite> wanted = share_of(all, options_);
    if (all.empty()) doubts_.push_back(std::format("the program made no call of the kind {}", name_of(kind)));
    if (wanted.empty())
      checked_ =
          std::format("nothing to do, since the program has only {}", counted(all.size(), "site", "sites"));
    for (SweptSite site : wanted) {
      progress.show(std::format("site {} of {}", sites_.size() + 1, wanted.size()));
      const Campaign::Changes changes{
          {inject_variable, rule_for_one_call(kind, site.key, 0, action_for(options_, kind))}};
      site.recovery = fail(site.key, changes, baseline);
      site.command = campaign_.command_line(changes);
      sites_.push_back(std::move(site));
    }
  }

  void add_doubt(std::string doubt) { doubts_.push_back(std::move(doubt)); }

  int deliver(const JsonOutput& output) {
    for (const auto& [kind, words] : {std::pair(Recovery::Kind::not_reached, " not reached again"),
                                      {Recovery::Kind::unclear, " unclear"}}) {
      const auto count =
          std::ranges::count(sites_, kind, [](const SweptSite& site) { return site.recovery.kind; });
      if (count != 0)
        doubts_.push_back(counted(static_cast<uint64_t>(count), "site was", "sites were") + words);
    }
    const Phase phase("writing reports");
    const SweepReport report(control_.traces, sites_, doubts_, options_.symbols);
    if (output.wants_text()) print_report(report.text(checked_, folder_));
    output.write_json(report.json());
    return exit_code_for(report.verdict());
  }

 private:
  // A bug counts only if it comes again, and if a later control does not show the same.
  Recovery fail(SiteKey site, const Campaign::Changes& changes, Baseline& baseline) {
    LiveRun run = campaign_.run(changes);
    std::ranges::copy(run.failures, std::back_inserter(doubts_));
    Recovery recovery = baseline.judge(run, site);
    if (!recovery.is_bug() && recovery.kind != Recovery::Kind::unclear) return recovery;
    campaign_.keep(run, "site-" + site_text(site));
    if (!recovery.is_bug()) return recovery;

    const LiveRun again = campaign_.run(changes);
    const LiveRun control = campaign_.run();
    if (!why_not_a_control(control).empty())
      return {Recovery::Kind::unclear, recovery.detail + ", but a control failed too"};
    baseline.add(control);
    recovery = baseline.judge(run, site);
    if (recovery.is_bug() && !baseline.judge(again, site).is_bug()) {
      return {Recovery::Kind::unclear, recovery.detail + ", but not the second time"};
    }
    return recovery;
  }

  const SweepOptions& options_;
  std::filesystem::path folder_;
  Campaign campaign_;
  LiveRun control_;
  std::vector<SweptSite> sites_;
  std::vector<std::string> doubts_;
  std::string checked_ = "the program recovered from every failure, or reported it";
};

int sweep_command(const SweepOptions& options) {
  if ((options.on + options.action).find_first_of(",;\n") != std::string::npos) {
    throw BadInput("--on takes one kind of call and --do one fault, with no further keys");
  }
  const Rule rule =
      parse_rule(std::format("on={},do={}", options.on, options.action.empty() ? "oom" : options.action));
  const auto* kind = std::get_if<CallKind>(&rule.on);
  if (kind == nullptr) throw BadInput("--on: it takes a kind of call, such as alloc or launch");
  const CampaignFiles files = prepare_campaign(options, "sweep");
  Sweep sweep(options, files.folder);
  try {
    sweep.run(*kind);
  } catch (const Interrupted& interruption) {
    sweep.add_doubt(interruption.what());
  }
  return sweep.deliver(files.json);
}

}  // namespace

void add_sweep(CommandLine& line) {
  auto [flags, options] =
      line.add("sweep", "Fail each call site of a command in turn, and tabulate what it did", sweep_command);
  flags.example("--on alloc -- ./your-program");
  flags.text("--on", "KIND", "alloc, host-alloc, free, copy, memset, launch or sync", options.on).required();
  flags.text("--do", "FAULT",
             "The fault (default: oom for allocations, error:701 for launches, else error:1)",
             options.action);
  flags.count("--runs", "N", "How many sites to fail (default: all)", options.runs, 1);
  flags.count("--seed", "S", "The number of the first (default: 0)", options.seed);
  add_live_flags(flags, options, "sweep");
}

}  // namespace culprit
