#include "live/campaign.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/search.h"
#include "base/timings.h"
#include "diagnose/explain.h"
#include "faults/unused_rule.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

constexpr const char* scratch_name = "run";

Hash hash_of_file(const fs::path& path) {
  return fs::is_empty(path) ? Hash{} : hash_of(MappedFile(path).bytes());
}

// Gives its path, or nothing if the command is just a program's name.
fs::path write_script(const RecordOptions& options, const fs::path& folder) {
  const std::string* on_fault = value_at(options.settings, on_fault_variable);
  if (options.command.size() == 1 && on_fault == nullptr) return {};
  std::string text =
      on_fault == nullptr ? "" : std::format("export {}={}\n", on_fault_variable, shell_word(*on_fault));
  text += "exec";
  for (const std::string& word : options.command) text += ' ' + shell_word(word);
  text += '\n';
  const fs::path path = folder / "command.sh";
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || write(file.get(), text.data(), text.size()) != std::ssize(text))
    throw CannotTell(std::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  return path.string().starts_with('-') ? "." / path : path;
}

}  // namespace

Result LiveRun::fatal_error() const {
  for (const Trace& trace : traces) {
    if (const Operation* fatal = trace.first_fatal_error()) return fatal->result;
  }
  return {};
}

Campaign::Campaign(RecordOptions record, std::string check, fs::path folder)
    : record_(std::move(record)),
      check_(std::move(check)),
      folder_(std::move(folder)),
      script_(write_script(record_, folder_)) {}

Campaign::~Campaign() {
  std::error_code ignored;
  fs::remove_all(folder_ / scratch_name, ignored);
  if (!script_is_needed_) fs::remove(script_, ignored);
}

RecordOptions Campaign::with(const Changes& changes) const {
  RecordOptions options = record_;
  for (const auto& [variable, value] : changes) {
    std::string& setting = options.settings[variable];
    setting = variable == inject_variable && !setting.empty() ? std::format("{}\n{}", setting, value) : value;
  }
  return options;
}

LiveRun Campaign::run(const Changes& changes, double extra_seconds) {
  const Phase phase("live runs");
  LiveRun run{folder_ / scratch_name};
  fs::remove_all(run.folder);
  fs::create_directory(run.folder);
  RecordOptions options = with(changes);
  options.settings[output_variable] = trace_pattern_in(run.folder, options);
  StopPolicy policy{.on_interrupt = true};
  if (first_run_seconds_) policy.timeout.emplace(30 + 10 * *first_run_seconds_ + extra_seconds);
  if (options.timeout_seconds) policy.timeout.emplace(*options.timeout_seconds);

  const auto started = std::chrono::steady_clock::now();
  const Recording recording =
      record_program(options, policy, {"/dev/null", run.folder / "stdout", run.folder / "stderr"});
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
  if (recording.status.stopped) throw Interrupted();
  if (!first_run_seconds_) first_run_seconds_ = taken.count();
  run.status = recording.status;
  run.failures = recording.failures;
  run.faults = recording.faults;
  run.output = hash_of_file(run.folder / "stdout");
  for (const fs::path& trace : recording.traces) {
    try {
      run.traces.push_back(read_trace(run.folder / trace.filename()));
    } catch (const BadInput& problem) {
      run.failures.emplace_back(problem.what());
    }
  }
  if (check_.empty() || run.status.timed_out) return run;
  const ExitStatus checked = run_command({"/bin/sh", "-c", check_}, {}, policy,
                                         {run.folder / "stdout", run.folder / "check", run.folder / "check"});
  if (checked.stopped) throw Interrupted();
  run.check_failed = checked.code != 0;
  return run;
}

void Campaign::keep(LiveRun& run, const std::string& name) const {
  const fs::path kept = folder_ / name;
  fs::remove_all(kept);
  fs::rename(run.folder, kept);
  run.folder = kept;
  for (Trace& trace : run.traces) trace.path = kept / trace.path.filename();
}

std::vector<std::string> Campaign::unused_rules(const LiveRun& run) const {
  const auto did_inject = [&](const Rule& rule) {
    return std::ranges::any_of(run.traces, [&](const Trace& trace) {
      return std::ranges::any_of(trace.operations, [&](const Operation& operation) {
        return operation.injected.rule.find(rule.text) != std::string::npos;
      });
    });
  };
  std::vector<std::string> unused;
  const auto look_through = [&](const std::vector<Rule>& rules) {
    // The injector's files list each spelling of a function, of which a program uses one.
    const bool one_is_enough = !rules.empty() && std::holds_alternative<Selector>(rules.front().on);
    if (one_is_enough && std::ranges::any_of(rules, did_inject)) return;
    for (const Rule& rule : rules) {
      if (rule.is_meant_to_fire() && !did_inject(rule))
        unused.push_back(note_on_unused(rule, Matches::unknown));
    }
  };
  look_through(run.faults.rules);
  for (const RuleFile& file : run.faults.files) {
    look_through(file.contents().rules);
    for (const std::string& line : file.contents().misspellings)
      unused.push_back(std::format("{}: {}", file.path().string(), line));
  }
  return unused;
}

std::string Campaign::command_line(const Changes& changes) const {
  const RecordOptions options = with(changes);
  std::string line = "culprit record";
  for (const Setting& setting : setting_table()) {
    const auto given = options.settings.find(setting.variable);
    if (given == options.settings.end() || given->first == output_variable ||
        given->first == on_fault_variable)
      continue;
    if (setting.variable == std::string_view(inject_variable)) {
      for (const Rule& rule : parse_rules(given->second))
        line += std::format(" {} {}", setting.flag, shell_word(rule.text));
    } else {
      line += std::format(" {}{}{}", setting.flag, setting.value_name == nullptr ? '=' : ' ',
                          shell_word(given->second));
    }
  }
  if (options.timeout_seconds) line += std::format(" --timeout {}", *options.timeout_seconds);
  script_is_needed_ = true;
  return line + (script_.empty() ? " -- " + shell_word(options.command.front())
                                 : " -- sh " + shell_word(script_.string()));
}

}  // namespace culprit
