#include "live/recording.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <sstream>

#include "base/error.h"
#include "base/install_paths.h"
#include "base/log.h"
#include "base/progress_line.h"
#include "base/search.h"
#include "base/timings.h"
#include "capture_format/file/compact.h"
#include "capture_format/trace.h"
#include "interpose/shim/asan_option.h"
#include "live/earlier_trace.h"
#include "live/lookout.h"
#include "live/test_runners.h"
#include "live/trace_list.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// Helpers such as Python's resource tracker and PyTorch's compile workers end within a second or two of their
// parent. The wait is over as soon as they have.
constexpr std::chrono::seconds grace_for_what_is_left{5};

std::string given_output(const RecordOptions& options) {
  const std::string* given = value_at(options.settings, output_variable);
  return given == nullptr ? "" : *given;
}

// Absolute, because the program may change its directory.
std::string output_pattern(const RecordOptions& options) {
  const std::string given = given_output(options);
  return fs::path(literal_pattern(fs::current_path().string())) /
         (given.empty() ? trace_pattern_in("", options) : given);
}

// Makes way for a trace at this path. Null if nothing had to move.
std::unique_ptr<EarlierTrace> prepare_output(const fs::path& path, const RecordOptions& options) {
  const fs::path folder = fs::is_directory(path) ? path : path.parent_path();
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    throw BadInput(std::format("cannot write a trace in {}: {}", folder.string(), std::strerror(errno)));
  }
  if (folder == path || !fs::exists(fs::symlink_status(path))) return nullptr;
  const bool replaceable = is_trace(path) || (fs::is_regular_file(path) && fs::is_empty(path));
  if (!given_output(options).empty() && !(options.force && replaceable)) {
    throw BadInput(
        std::format("{} exists; {}", path.string(),
                    replaceable ? "use --force to replace it" : "it is not a trace, so give another name"));
  }
  if (!replaceable || (!options.force && is_being_written(path))) {
    say(std::format("{} is taken, so this run's trace gets another name", path.string()));
    return nullptr;
  }
  return std::make_unique<EarlierTrace>(
      path, options.force ? EarlierTrace::IfReplaced::remove : EarlierTrace::IfReplaced::keep);
}

// The two, in this order, as a list such as LD_PRELOAD. Either may be empty.
std::string joined(std::string_view first, std::string_view second) {
  return std::format("{}{}{}", first, first.empty() || second.empty() ? "" : ":", second);
}

std::string_view variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::map<std::string, std::string> preload_variables() {
  const std::string library = preload_library();
  const char* injected = std::getenv("CUDA_INJECTION64_PATH");
  if (injected != nullptr && *injected != '\0' && std::strstr(injected, "libculprit") == nullptr) {
    throw BadInput(std::format("CUDA_INJECTION64_PATH already names another tool, {}; unset it", injected));
  }
  std::map<std::string, std::string> variables{{"CUDA_INJECTION64_PATH", library}};
  // LD_PRELOAD has no way to quote its separators. The driver's injection alone is enough to record.
  if (library.find_first_of(" :") == std::string::npos) {
    variables["LD_PRELOAD"] = joined(variable_or_empty("LD_PRELOAD"), library);
    // The shim gives this as a default too, but a program may have defaults of its own.
    variables["ASAN_OPTIONS"] = joined(asan_option, variable_or_empty("ASAN_OPTIONS"));
  } else {
    say("PyTorch's tensors will not be recorded, because culprit's path holds a space or a colon");
  }
  return variables;
}

std::string why_not_runnable(const std::string& program) {
  std::error_code ignored;
  const std::string first_word = program.substr(0, program.find(' '));
  if (fs::is_directory(program, ignored)) return "it is a folder";
  if (fs::exists(program, ignored)) {
    return access(program.c_str(), X_OK) != 0
               ? "it is not executable; give it that permission, or name its interpreter first"
               : std::format("it is not on the PATH; write ./{}", program);
  }
  if (first_word.find('=') < first_word.find('/'))
    return "that sets a variable; put it before `culprit`, or write `env` before it";
  if (first_word != program) return "the whole command is one word; leave out the quotes around it";
  return "there is no such executable";
}

void require_runnable(const std::string& program) {
  const char* variable = std::getenv("PATH");
  // With no PATH, the C library looks in these.
  const char* search_path = variable != nullptr ? variable : "/bin:/usr/bin";
  std::istringstream folders(program.find('/') == std::string::npos ? search_path : ".");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path candidate = fs::path(folder) / program;
    if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) return;
  }
  throw BadInput(std::format("cannot run {}: {}", program, why_not_runnable(program)));
}

}  // namespace

Settings checked_settings(const RecordOptions& options) {
  Settings settings;
  for (const Setting& setting : setting_table()) {
    const auto given = options.settings.find(setting.variable);
    try {
      if (given != options.settings.end()) setting.apply(settings, given->second);
    } catch (const BadInput& problem) {
      throw BadInput(std::format("{}: {}", setting.flag, problem.what()));
    }
  }
  check_together(settings);
  require_runnable(options.command.front());
  return settings;
}

std::string trace_pattern_in(const fs::path& folder, const RecordOptions& options) {
  return literal_pattern((folder / fs::path(options.command.front()).filename()).string()) + ".culprit";
}

Recording record_program(const RecordOptions& options, StopPolicy policy, const Redirections& files) {
  FaultSettings faults = checked_settings(options).faults;
  std::map<std::string, std::string> variables = preload_variables();
  variables.insert(options.settings.begin(), options.settings.end());
  for (const Setting& setting : setting_table()) {
    const auto given = variables.find(setting.variable);
    // The program may change its directory.
    const bool is_file = setting.value_name != nullptr && setting.value_name == std::string_view("FILE");
    if (is_file && given != variables.end() && fs::exists(given->second))
      given->second = fs::absolute(given->second);
  }
  const std::string pattern = variables[output_variable] = output_pattern(options);
  const fs::path path = expand_output_pattern(pattern);
  const TestRunners runners(options.command);
  variables.insert(runners.variables().begin(), runners.variables().end());
  const auto earlier = prepare_output(path, options);
  TraceList list(policy.on_interrupt ? path.parent_path() : "");
  variables.merge(list.variables());
  std::optional<Lookout> lookout;
  if (policy.on_interrupt) {
    lookout.emplace();
    policy.grace = grace_for_what_is_left;
    policy.still_busy = [&] { return std::ranges::any_of(list.read().traces, is_being_written); };
  }
  policy.on_tick = [&] {
    list.receive();
    if (lookout) lookout->look();
  };
  const ExitStatus status = run_command(options.command, variables, policy, files);
  // In this order, a process that ends just now is either still seen, or has been listed.
  const std::vector<std::string> unseen = lookout ? lookout->failures() : std::vector<std::string>();
  auto [traces, failures] = list.read();
  failures.insert(failures.end(), unseen.begin(), unseen.end());
  return {status, std::move(traces), std::move(failures), std::move(faults)};
}

void compress_traces(const Recording& recording) {
  const Phase phase("compressing");
  for (const fs::path& trace : recording.traces) {
    try {
      ProgressLine line;
      line.show("compressing " + trace.filename().string());
      compact_trace(trace);
    } catch (const std::exception& problem) {
      say(std::format("{} stays uncompressed: {}", trace.string(), problem.what()));
    }
  }
}

}  // namespace culprit
