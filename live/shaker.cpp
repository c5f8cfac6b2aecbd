#include "live/shaker.h"

#include <algorithm>
#include <cstring>

#include "base/units.h"
#include "interpose/settings.h"
#include "live/delays.h"

namespace culprit {
namespace {

constexpr uint64_t first_controls = 3;
constexpr uint64_t runs_for_proof = 5;
// For a failure that does not come every time.
constexpr uint64_t most_runs_for_proof = 20;

Campaign::Changes injecting(const std::vector<std::string>& rules) {
  std::string text;
  for (const std::string& rule : rules) text += rule + '\n';
  return {{inject_variable, text}};
}

bool has_work(const LiveRun& run) {
  return std::ranges::any_of(
      run.traces, [](const Trace& trace) { return std::ranges::any_of(trace.operations, is_work); });
}

}  // namespace

const std::string& Shaker::prepare() {
  if (obstacle_) return *obstacle_;
  std::vector<LiveRun> runs;
  while (runs.size() < first_controls) {
    progress_.show(std::format("control {}", runs.size() + 1));
    LiveRun& run = runs.emplace_back(campaign_.run());
    if (run.status.timed_out) return obstacle_.emplace("with no delays, the program did not end in time");
    if (!run.failures.empty()) return obstacle_.emplace(run.failures.front());
    if (!has_work(run))
      return obstacle_.emplace(std::format("no GPU work was recorded; the program {}", run.status.text()));
    if (runs.size() == 1 || (run.status.code == 0 && exit_code_ != 0)) exit_code_ = run.status.code;
    for (const Trace& trace : run.traces) {
      if (runs.size() == 1) operations_ += trace.operations.size();
      for (const Operation& operation : trace.operations) {
        usual_errors_.insert(operation.result);
        if (operation.is<Copy, Memset, Launch, GraphLaunch>() && !operation.in_graph)
          busy_streams_.insert(operation.stream);
      }
    }
    // The shortest, because a cold start makes everything look slow.
    const auto wanted = delay_for(run.traces);
    delay_ = runs.size() == 1 ? wanted : std::min(delay_, wanted);
  }
  unused_rules_ = campaign_.unused_rules(runs.back());
  for (const LiveRun& run : runs) control_.add(!symptom_of(run).empty());
  return obstacle_.emplace(
      control_.failed < control_.runs
          ? ""
          : std::format("with no delays, the program fails every time: it {}", symptom_of(runs.back())));
}

void Shaker::run_controls(uint64_t total) {
  while (control_.runs < total) {
    progress_.show(std::format("control {}", control_.runs + 1));
    control_.add(!symptom_of(campaign_.run()).empty());
  }
}

// Completes "the program ...". Empty for a run that passed, or that proves nothing.
std::string Shaker::symptom_of(const LiveRun& run) const {
  if (const Result fatal = run.fatal_error()) return "meets " + error_name(fatal);
  if (run.status.timed_out) return {};
  if (run.status.signal != 0) return std::format("dies ({})", strsignal(run.status.signal));
  if (run.status.code != exit_code_) return std::format("exits with {}", run.status.code);
  for (const Trace& trace : run.traces) {
    for (const Operation& operation : trace.operations) {
      if (!usual_errors_.contains(operation.result) && !operation.injected)
        return "meets " + error_name(operation.result);
    }
  }
  return run.check_failed ? "fails its --check" : "";
}

Campaign::Changes Shaker::shaken(uint64_t seed) const {
  return {{shake_variable, ShakeSettings{shake_seed_for(seed, busy_streams_), delay_}.text()}};
}

bool Shaker::attempt(const Campaign::Changes& changes, Trial& trial) {
  LiveRun run = campaign_.run(changes, std::chrono::duration<double>(delay_ * Shake::most_delays).count());
  if (run.status.timed_out) ++timeouts_;
  recording_failures_.insert(run.failures.begin(), run.failures.end());
  delayed_anything_ |= !delay_rules(run.traces).empty();
  std::string symptom = symptom_of(run);
  trial.rate.add(!symptom.empty());
  if (symptom.empty()) return false;
  trial.symptom = std::move(symptom);
  campaign_.keep(run, "failed");
  trial.failed_run = std::move(run);
  return true;
}

bool Shaker::is_proved(const Campaign::Changes& changes, Trial& trial) {
  for (const uint64_t runs : {runs_for_proof, most_runs_for_proof}) {
    while (trial.rate.runs < runs) {
      progress_.show(std::format("proving, run {}", trial.rate.runs + 1));
      attempt(changes, trial);
    }
    if (trial.rate.failed == 0) return false;
    run_controls(runs);
    if (is_clearly_higher(trial.rate, control_)) return true;
  }
  return false;
}

std::string Shaker::rates_text(const Trial& trial, std::string_view change) const {
  return std::format("{}, the program fails in {} of {} runs; with no delays: {} of {}", change,
                     trial.rate.failed, trial.rate.runs, control_.failed, control_.runs);
}

// Gives whether it became a finding.
bool Shaker::follow_up(const Campaign::Changes& seeded, Trial& first, LiveResult& result) {
  const auto fails = [&](const std::vector<std::string>& rules) {
    progress_.show(std::format("narrowing: {}", counted(rules.size(), "delay", "delays")));
    Trial once;
    return attempt(injecting(rules), once);
  };
  const std::vector<std::string> rules = fewest_that_fail(delay_rules(first.failed_run->traces), fails);
  // Where threads take their turns differently in each run, rules may miss what the seed hits.
  Trial trial;
  Campaign::Changes changes = injecting(rules);
  if (rules.empty() || !is_proved(changes, trial)) {
    trial = {};
    changes = seeded;
    if (!is_proved(changes, trial)) {
      result.ledger.doubts.push_back(
          in_words(std::format("under --shake {}, the program {}, but not clearly because of it: {}",
                               seeded.begin()->second, first.symptom, rates_text(trial, "repeated"))));
      return false;
    }
  }
  Finding finding = describe_delays(*trial.failed_run, trial.symptom, delay_, result.trace);
  if (finding.operations.empty()) {
    result.ledger.doubts.push_back(
        in_words(std::format("the program {} in a run whose trace shows no delay", trial.symptom)));
    return false;
  }
  finding.reproduced = trial.rate.failed == trial.rate.runs;
  finding.facts.push_back(
      {"proof", rates_text(trial, finding.operations.size() == 1 ? "with this delay" : "with these delays")});
  finding.facts.push_back(
      {"files", "the traces and output of a run that failed are in " + trial.failed_run->folder.string()});
  finding.command = campaign_.command_line(changes);
  result.ledger.add(std::move(finding));
  result.ledger.doubts.push_back({Remark::Reason::live_runs_stopped});
  return true;
}

// One failure means nothing here, so every seed runs, and as many controls.
void Shaker::compare_with_flaky_control(uint64_t first_seed, uint64_t runs, LiveResult& result) {
  Trial trial;
  uint64_t failing_seed = 0;
  for (uint64_t run = 0; run < runs; ++run) {
    progress_.show(std::format("seed {} of {}", run + 1, runs));
    if (attempt(shaken(first_seed + run), trial)) failing_seed = first_seed + run;
  }
  run_controls(runs);
  result.ledger.runs = runs;
  const std::string rates = rates_text(trial, "under seeded delays");
  if (!is_clearly_higher(trial.rate, control_)) {
    result.ledger.doubts.push_back(in_words("the control itself is flaky: " + rates));
  } else if (!follow_up(shaken(failing_seed), trial, result)) {
    result.ledger.doubts.push_back(in_words(rates));
  }
}

void Shaker::add_doubts(Ledger& ledger) const {
  if (timeouts_ != 0)
    ledger.doubts.push_back(
        in_words(counted(timeouts_, "delayed run", "delayed runs") + " did not end in time"));
  std::ranges::transform(recording_failures_, std::back_inserter(ledger.doubts), in_words);
  std::ranges::transform(unused_rules_, std::back_inserter(ledger.doubts), in_words);
  if (!ledger.doubts.empty()) return;
  if (exit_code_ != 0) {
    ledger.doubts.push_back(in_words(
        std::format("the program exits with {} even with no delays, which may hide a failure", exit_code_)));
  } else if (!delayed_anything_) {
    ledger.doubts.push_back(in_words("no seed delayed any work; try more of them"));
  }
}

LiveResult Shaker::search(uint64_t first_seed, uint64_t runs) {
  LiveResult result;
  Ledger& ledger = result.ledger;
  try {
    if (const std::string& obstacle = prepare(); !obstacle.empty()) {
      ledger.doubts.push_back(in_words(obstacle));
    } else if (control_.failed != 0) {
      compare_with_flaky_control(first_seed, runs, result);
    } else {
      for (ledger.runs = 0; *ledger.runs < runs && !ledger.has_findings() && control_.failed == 0;) {
        const Campaign::Changes seeded = shaken(first_seed + (*ledger.runs)++);
        progress_.show(std::format("seed {} of {}", *ledger.runs, runs));
        Trial trial;
        if (attempt(seeded, trial)) follow_up(seeded, trial, result);
      }
    }
  } catch (const Interrupted& interruption) {
    ledger.doubts.push_back(in_words(interruption.what()));
  }
  add_doubts(ledger);
  ledger.operations = operations_;
  ledger.detail = std::format("the program passed with its work delayed by {}", format_duration(delay_));
  return result;
}

std::optional<Shaker::Proof> Shaker::try_delaying(const Trace& trace, const Operation& work) {
  try {
    if (!prepare().empty()) return std::nullopt;
    const Campaign::Changes changes = injecting({delay_rule(trace, work, delay_)});
    Trial trial;
    if (!attempt(changes, trial) || !is_proved(changes, trial)) return std::nullopt;
    return Proof{rates_text(trial, std::format("with #{} delayed by {}", work.id, format_duration(delay_))),
                 campaign_.command_line(changes)};
  } catch (const Interrupted& interruption) {
    obstacle_ = interruption.what();
    return std::nullopt;
  }
}

}  // namespace culprit
