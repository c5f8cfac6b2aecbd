#include <algorithm>

#include "base/error.h"
#include "base/printable.h"
#include "base/timings.h"
#include "base/units.h"
#include "interpose/settings.h"
#include "live/second_opinion.h"
#include "report/colour.h"
#include "report/earlier_report.h"
#include "report/hunt_report.h"
#include "tools/campaign_folder.h"
#include "tools/commands.h"
#include "tools/job_check.h"
#include "tools/output.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

struct HuntOptions : LiveOptions, SearchLimits {
  uint64_t live_runs = 0;
  fs::path verify;
  fs::path html;
  std::optional<std::chrono::nanoseconds> run_for;
  uint64_t until_fail = 1;
};

bool met_fatal_error(const fs::path& trace) {
  try {
    return read_trace(trace).first_fatal_error() != nullptr;
  } catch (const BadInput&) {
    return false;
  }
}

Recording record_until_it_fails(const HuntOptions& options, const fs::path& folder, const Redirections& files,
                                HuntReport& report) {
  const Phase phase("recording");
  RecordOptions record = options.record;
  record.settings[output_variable] = trace_pattern_in(folder, record);
  if (std::getenv(checkpoints_variable) == nullptr) record.settings.try_emplace(checkpoints_variable, "1");
  StopPolicy policy{.on_interrupt = true, .after = options.run_for};
  // With no live runs, the limit is one for replays alone.
  if (options.live_runs != 0 && record.timeout_seconds) policy.timeout.emplace(*record.timeout_seconds);
  for (uint64_t run = 1;; ++run) {
    Recording recording = record_program(record, policy, files);
    if (options.until_fail == 1 || recording.status.stopped) return recording;
    if (recording.status.code != 0 || std::ranges::any_of(recording.traces, met_fatal_error)) {
      report.add_note(
          std::format("run {} of {} failed, and is the one that was kept", run, options.until_fail));
      return recording;
    }
    if (run == options.until_fail) {
      report.add_note(std::format("all {} runs passed; the last is the one that was kept", run));
      return recording;
    }
    for (const fs::path& trace : recording.traces) fs::remove(trace);
  }
}

void check_processes(const HuntOptions& options, const Recording& recording, const fs::path& folder,
                     Exemptions& exemptions, HuntReport& report) {
  JobCheck job(options, options.symbols, options.record.timeout_seconds, exemptions, report);
  for (const std::string& failure : recording.failures) report.add_lost_process(failure);
  // Only those that live runs can add to stay in memory.
  std::vector<std::unique_ptr<CheckedProcess>> awaiting_live_runs;
  const auto take = [&](std::unique_ptr<CheckedProcess> process) {
    if (options.live_runs != 0 && !process->ledger.entries.empty()) {
      awaiting_live_runs.push_back(std::move(process));
    } else {
      job.add_to_report(*process);
    }
  };
  for (const fs::path& trace : recording.traces) job.check(folder / trace.filename(), {}, take);
  if (options.live_runs != 0 && job.checked_any()) {
    Campaign campaign(options.record, options.check, folder);
    SecondOpinion live = ask_the_live_program(campaign, options.seed, options.live_runs, awaiting_live_runs);
    for (const auto& process : awaiting_live_runs) job.add_to_report(*process);
    Symbolizer symbols(live.result.trace, options.symbols);
    if (!live.absorbed) exemptions.suppress(live.result.trace, symbols, live.result.ledger);
    report.add_live(live.result.trace, symbols, live.result.ledger, live.absorbed);
  }
  if (recording.traces.empty())
    report.add_note("if the program does use CUDA, `culprit doctor` says what is missing");
  job.finish();
  const ExitStatus status = recording.status;
  if (status.code != 0 && report.verdict() != Verdict::found) {
    report.add_doubt(std::format("the program {}, and nothing found explains that", status.text()));
  }
}

int hunt_command(const HuntOptions& options) {
  // Whatever can be refused is refused before the program runs.
  HuntReport report(options.verify.empty() ? std::vector<EarlierFinding>{}
                                           : read_earlier_findings(options.verify));
  Exemptions exemptions(options);
  const auto [folder, output, page, junit, claim] =
      prepare_campaign(options, "hunt", options.html, options.junit);

  Recording recording;
  try {
    recording = record_until_it_fails(options, folder, {.output_to_errors = !output.wants_text()}, report);
  } catch (const BadInput&) {
    if (options.folder.empty() && fs::is_empty(folder)) fs::remove(folder);
    throw;
  }
  compress_traces(recording);
  check_processes(options, recording, folder, exemptions, report);

  const Phase phase("writing reports");
  const std::string text = report.text();
  if (output.wants_text())
    print_report(text + printable("the traces, plans and report are in " + folder.string()) + '\n');
  const Json json = report.json();
  JsonOutput(folder / "report.json").write_json(json);
  ResultFile("-o", folder / "report.txt").write([&](std::ostream& out) { out << text; });
  const auto html = html_page(fs::path(options.record.command.front()).filename().string(), report.page());
  const auto write_page = [&](std::ostream& out) { out << html; };
  ResultFile("-o", folder / "report.html").write(write_page);
  // These come last, since they may name one of the files above.
  output.write_json(json);
  page.write(write_page);
  junit.write([&](std::ostream& out) { out << report.junit(); });
  return exit_code_for(report.verdict());
}

}  // namespace

void add_hunt(CommandLine& line) {
  auto [flags, options] =
      line.add("hunt", "Record a command, check it and report: the one command to know", hunt_command);
  flags.example("--budget 5m -- ./your-program");
  add_search_flags(flags, options);
  add_html_flag(flags, options.html);
  flags.value(
      "--for", "DURATION", "End the command and all it started after this long, as the first Ctrl-C does",
      [&time = options.run_for](const std::string& text) { time = require_duration(with_unit(text)); });
  flags
      .count("--until-fail", "N", "Run it up to this many times, and keep only the run that fails",
             options.until_fail, 1)
      .excludes("--for");
  flags
      .text("--verify", "REPORT", "Say of each finding in an earlier report whether it is still there",
            options.verify)
      .excludes("--suppress")
      .excludes("--baseline");
  flags.count("--live", "N", "Afterwards, also run it under this many seeds of delays", options.live_runs, 1)
      .excludes("--for");
  flags.count("--seed", "S", "The first seed for --live (default: 0)", options.seed).needs("--live");
  add_live_flags(flags, options, "hunt", "Limit for one replay, or for one run of --live");
  flags["--check"].needs("--live");
}

}  // namespace culprit
