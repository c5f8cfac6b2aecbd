#include "live/recording.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/install_paths.h"
#include "base/log.h"
#include "base/mapped_file.h"
#include "base/progress_line.h"
#include "base/timings.h"
#include "capture_format/file/compact.h"
#include "capture_format/trace.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// The file in which recorders list their traces.
class TraceList {
 public:
  TraceList() : path_(fs::temp_directory_path() / "culprit-traces-XXXXXX") {
    if (!Descriptor(mkstemp(path_.data()))) {
      throw BadInput(std::format("cannot create {}: {}", path_, std::strerror(errno)));
    }
  }
  TraceList(const TraceList&) = delete;
  ~TraceList() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

  Recording read() const {
    Recording recording;
    std::ifstream list(path_);
    for (std::string entry; std::getline(list, entry, '\0');) {
      if (entry.starts_with('/')) {
        recording.traces.emplace_back(entry);
      } else {
        recording.failures.push_back(entry);
      }
    }
    return recording;
  }

 private:
  std::string path_;
};

// Absolute, because the program may change its directory.
std::string prepare_output(const RecordOptions& options) {
  const fs::path here = literal_pattern(fs::current_path().string());
  const auto given = options.settings.find(output_variable);
  const bool named = given != options.settings.end() && !given->second.empty();
  const fs::path pattern = here / (named ? given->second : trace_pattern_in("", options));

  const fs::path path = expand_output_pattern(pattern.string());
  const fs::path folder = fs::is_directory(path) ? path : path.parent_path();
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    throw BadInput(std::format("cannot write a trace in {}: {}", folder.string(), std::strerror(errno)));
  }
  if (folder != path && fs::exists(fs::symlink_status(path))) {
    const bool replaceable = is_trace(path) || (fs::is_regular_file(path) && fs::is_empty(path));
    if (options.force && replaceable) {
      // A mistyped command must not cost the trace that it was to replace.
      require_runnable(options.command.front());
      fs::remove(path);
    } else if (named) {
      throw BadInput(
          std::format("{} exists; {}", path.string(),
                      replaceable ? "use --force to replace it" : "it is not a trace, so give another name"));
    }
  }
  return pattern;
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
    const char* others = std::getenv("LD_PRELOAD");
    variables["LD_PRELOAD"] =
        others != nullptr && *others != '\0' ? std::format("{}:{}", others, library) : library;
  } else {
    say("PyTorch's tensors will not be recorded, because culprit's path holds a space or a colon");
  }
  return variables;
}

}  // namespace

void require_runnable(const std::string& program) {
  const char* search_path = std::getenv("PATH");
  const bool searched = program.find('/') == std::string::npos && search_path != nullptr;
  std::istringstream folders(searched ? search_path : ".");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path candidate = fs::path(folder) / program;
    if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) return;
  }
  throw BadInput(std::format("cannot run {}: there is no such executable", program));
}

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
  return settings;
}

std::string trace_pattern_in(const fs::path& folder, const RecordOptions& options) {
  return literal_pattern((folder / fs::path(options.command.front()).filename()).string()) + ".culprit";
}

Recording record_program(const RecordOptions& options, StopPolicy policy, const Redirections& files) {
  checked_settings(options);
  std::map<std::string, std::string> variables = preload_variables();
  variables.insert(options.settings.begin(), options.settings.end());
  for (const Setting& setting : setting_table()) {
    const auto given = variables.find(setting.variable);
    // The program may change its directory.
    const bool is_file = setting.value_name != nullptr && setting.value_name == std::string_view("FILE");
    if (is_file && given != variables.end() && fs::exists(given->second))
      given->second = fs::absolute(given->second);
  }
  const TraceList list;
  variables[trace_list_variable] = list.path();
  variables[output_variable] = prepare_output(options);
  if (policy.on_interrupt) {
    policy.still_busy = [&] { return std::ranges::any_of(list.read().traces, is_being_written); };
  }
  const ExitStatus status = run_command(options.command, variables, policy, files);
  Recording recording = list.read();
  recording.status = status;
  return recording;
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
