#include <algorithm>
#include <cstring>
#include <fstream>
#include <iostream>

#include "capture_format/error.h"
#include "interpose/settings.h"
#include "tools/check.h"
#include "tools/live/recording.h"
#include "tools/report/hunt_report.h"
#include "tools/report/output.h"
#include "tools/report/printable.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

fs::path make_folder(const fs::path& wanted) {
  std::error_code error;
  if (wanted.empty()) {
    for (int number = 1; !error || error == std::errc::file_exists; ++number) {
      if (fs::path folder = std::format("culprit-hunt-{}", number); fs::create_directory(folder, error)) {
        return folder;
      }
    }
    throw BadInput("cannot create a folder here: " + error.message());
  }
  fs::create_directories(wanted, error);
  if (error) throw BadInput(std::format("-o: cannot create {}: {}", wanted.string(), error.message()));
  if (!fs::is_empty(wanted)) {
    throw BadInput(std::format("-o: {} is not empty; name a new folder", wanted.string()));
  }
  return wanted;
}

bool met_fatal_error(const fs::path& trace) {
  try {
    return read_trace(trace).first_fatal_error() != nullptr;
  } catch (const BadInput&) {
    return false;
  }
}

Recording record_until_it_fails(const HuntOptions& options, const fs::path& folder, HuntReport& report) {
  RecordOptions record = options.record;
  record.settings[output_variable] =
      literal_pattern((folder / fs::path(record.command.front()).filename()).string()) + ".culprit";
  for (uint64_t run = 1;; ++run) {
    Recording recording = record_program(record, {.on_interrupt = true, .after = options.run_for});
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

// False for a process that started CUDA and did nothing with it, or nothing within --only.
bool check_process(const HuntOptions& options, const fs::path& trace_path, Channel::Deadline deadline,
                   HuntReport& report) {
  const Model model(read_trace(trace_path));
  const Trace& trace = model.trace();
  Symbolizer symbols(trace, options.symbols);
  const auto in_scope = [&](const Operation& operation) {
    return is_in_scope(trace, symbols, operation, options.only);
  };
  const auto matters = [&](const Operation& operation) {
    return operation.is<Gap>() || (is_work(operation) && in_scope(operation));
  };
  if (std::ranges::none_of(trace.operations, matters)) return false;
  report.add(model, symbols, check_model(model, symbols, options.only, options.timeout_seconds, deadline),
             in_scope);
  return true;
}

void check_processes(const HuntOptions& options, const Recording& recording, const fs::path& folder,
                     HuntReport& report) {
  const Channel::Deadline deadline = deadline_for(options);
  for (const std::string& failure : recording.failures) report.add_doubt(failure);
  bool checked_any = false;
  for (const fs::path& trace : recording.traces) {
    try {
      checked_any |= check_process(options, folder / trace.filename(), deadline, report);
    } catch (const BadInput& problem) {
      report.add_doubt(problem.what());
    }
  }
  if (!checked_any) {
    report.add_doubt(options.only.empty()
                         ? "no GPU work was recorded"
                         : std::format("no GPU work that --only '{}' matches was recorded", options.only));
  }
  const ExitStatus status = recording.status;
  if (status.code != 0 && report.verdict() != Verdict::found) {
    const std::string how = status.signal != 0 ? std::format("died ({})", strsignal(status.signal))
                                               : std::format("exited with {}", status.code);
    report.add_doubt(std::format("the program {}, and nothing found explains that", how));
  }
}

}  // namespace

int hunt_command(const HuntOptions& options) {
  // Whatever can be refused is refused before the program runs.
  const auto verification =
      options.verify.empty() ? std::nullopt : std::optional(Verification(options.verify));
  const JsonOutput output(options.json);
  require_folders(options.symbols);
  const fs::path folder = make_folder(options.folder);

  HuntReport report;
  Recording recording;
  try {
    recording = record_until_it_fails(options, folder, report);
  } catch (const BadInput&) {
    if (options.folder.empty() && fs::is_empty(folder)) fs::remove(folder);
    throw;
  }
  compress_traces(recording);
  check_processes(options, recording, folder, report);
  if (verification) report.verify(*verification);

  const std::string text = report.text();
  if (output.wants_text()) {
    std::cout << text << printable("the traces, plans and report are in " + folder.string()) << '\n'
              << std::flush;
  }
  output.write_json(report.json());
  JsonOutput(folder / "report.json").write_json(report.json());
  std::ofstream(folder / "report.txt") << text;
  return exit_code_for(report.verdict());
}

}  // namespace culprit
