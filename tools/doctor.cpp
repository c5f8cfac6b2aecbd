#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/error.h"
#include "diagnose/describe.h"
#include "diagnose/health.h"
#include "driver/nvml.h"
#include "faults/fault_kernels.h"
#include "interpose/settings.h"
#include "live/campaign.h"
#include "replay/probe/sanitizer_api.h"
#include "replay/prove/measurement.h"
#include "replay/prove/replay.h"
#include "report/report.h"
#include "report/table.h"
#include "tools/commands.h"
#include "tools/gpu_command.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

struct DoctorOptions {
  // It then is the small CUDA program that it tries to record.
  bool as_test_program = false;
};

constexpr double seconds_for_a_try = 60;

CUdevice first_gpu() {
  check(cuda().cuInit(0), "starting CUDA");
  CUdevice device = 0;
  check(cuda().cuDeviceGet(&device, 0), "opening a GPU");
  return device;
}

// Goes through the driver as any program does: memory, an upload, a kernel and a readback.
int run_test_program() {
  constexpr std::string_view doing = "running a small program";
  CUcontext context = nullptr;
  check(cuda().cuDevicePrimaryCtxRetain(&context, first_gpu()), doing);
  check(cuda().cuCtxSetCurrent(context), doing);
  CUdeviceptr memory = 0;
  uint8_t byte = 0;
  check(cuda().cuMemAlloc(&memory, 1), doing);
  check(cuda().cuMemcpyHtoD(memory, &byte, 1), doing);
  FaultKernels().flip(Address{memory}, 1, nullptr);
  check(cuda().cuMemcpyDtoH(&byte, memory, 1), doing);
  return byte == 1 ? exit_clean : exit_found;
}

std::string log_of(const LiveRun& run) {
  std::ostringstream log;
  log << std::ifstream(run.folder / "stderr").rdbuf();
  return log.str();
}

std::string last_line(std::string text) {
  while (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

std::string remedy_for_recording(std::string_view problem) {
  if (problem.find("libcupti") != std::string_view::npos) {
    return "pip install nvidia-cuda-cupti (for CUDA 12, nvidia-cuda-cupti-cu12) where pip put culprit, or "
           "name a libcupti.so.N in CULPRIT_CUPTI. It must be as new as your program's CUDA";
  }
  return "see that CUDA programs run here without culprit, and that no profiler or debugger is attached";
}

class Doctor {
 public:
  Doctor() : folder_(fs::temp_directory_path() / "culprit-doctor-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr)
      throw CannotTell(std::format("cannot create {}: {}", folder_, std::strerror(errno)));
  }
  Doctor(const Doctor&) = delete;
  ~Doctor() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  int examine() {
    const bool has_gpu = look_at_gpu();
    look_at_settings();
    has_gpu ? try_recording() : load_sanitizer();
    look_for_racecheck();
    std::cout << unwrapped_table_text(rows_);
    if (!has_gpu) return exit_cannot_tell;
    return std::ranges::any_of(rows_, [](const Row& row) { return row.front() == "FAILED"; }) ? exit_found
                                                                                              : exit_clean;
  }

 private:
  void fine(const char* what, const std::string& text) { rows_.push_back({"ok", what, text}); }
  void trouble(const char* severity, const char* what, const std::string& text, const std::string& remedy) {
    rows_.push_back({severity, what, text});
    rows_.push_back({"", "", remedy});
  }

  bool look_at_gpu() {
    try {
      const Gpu gpu = describe_gpu(first_gpu());
      fine("gpu", std::format("{}, {}", gpu.model, uuid_text(gpu)));
      const Health health = HealthMonitor(uuid_text(gpu)).read();
      if (!health.unavailable.empty()) {
        trouble("limited", "health", health.unavailable,
                "in a container, add utility to NVIDIA_DRIVER_CAPABILITIES");
      } else if (points_at_hardware(health)) {
        trouble("FAILED", "health", describe(health),
                "look at `nvidia-smi -q`, and take this GPU out of service");
      } else {
        fine("health", describe(health));
      }
      return true;
    } catch (const std::runtime_error& problem) {
      trouble("FAILED", "gpu", problem.what(),
              "install NVIDIA's driver, give the container a GPU, or look at CUDA_VISIBLE_DEVICES; explain "
              "and show need none");
      return false;
    }
  }

  void look_at_settings() {
    const auto complain = [&](const std::string& problem) {
      trouble("FAILED", "settings", problem, "mend or unset that variable");
    };
    try {
      const fs::path output = fs::absolute(expand_output_pattern(settings_from_environment(complain).output));
      const fs::path folder = fs::is_directory(output) ? output : output.parent_path();
      if (access(folder.c_str(), W_OK | X_OK) == 0) {
        fine("output", "traces can be written in " + folder.string());
      } else {
        trouble("FAILED", "output", std::format("{}: {}", folder.string(), std::strerror(errno)),
                "create that folder, or name another in CULPRIT_OUTPUT");
      }
    } catch (const BadInput& problem) {
      complain(problem.what());
    }
    if (core_dumps_are_configured()) {
      trouble("limited", "core dumps",
              "they are configured, but the driver writes none while culprit records",
              "choose one of the two");
    }
  }

  void try_recording() {
    RecordOptions patient{.timeout_seconds = seconds_for_a_try,
                          .command = {fs::read_symlink("/proc/self/exe"), "doctor", "--as-test-program"}};
    // Of the user's settings, only the choice of libcupti bears on whether recording works.
    for (const Setting& setting : setting_table()) {
      if (setting.flag != std::string_view("--cupti")) unsetenv(setting.variable);
    }
    Campaign campaign(patient, "", folder_);
    LiveRun run;
    try {
      run = campaign.run();
    } catch (const BadInput& problem) {
      run.failures.emplace_back(problem.what());
    }
    if (!run.failures.empty() || run.traces.empty() || run.status.code != 0 ||
        std::ranges::none_of(run.traces.front().operations, &Operation::is<Launch>)) {
      const std::string problem =
          run.failures.empty()
              ? std::format("a small program {}: {}", run.status.text(), last_line(log_of(run)))
              : run.failures.front();
      trouble("FAILED", "recording", problem, remedy_for_recording(problem));
      return;
    }
    fine("recording",
         std::format("a small program gave {} operations", run.traces.front().operations.size()));
    campaign.keep(run, "recorded");
    try_report(campaign);
    try_replay(Model(std::move(run.traces.front())));
  }

  void try_report(Campaign& campaign) {
    const std::string log =
        log_of(campaign.run({{mode_variable, "flight"}, {inject_variable, "on=launch,do=sticky:715"}}));
    if (log.find("culprit: fault:") != std::string::npos) {
      fine("report", "an injected error was reported in the log");
    } else {
      trouble("FAILED", "report", "an injected error was not reported in the log",
              "lib/culprit/culprit-reporter must be there and executable; ship the bundle as a .tar.gz, not "
              "a .zip");
    }
  }

  void try_replay(const Model& model) {
    std::string no_sanitizer;
    const Ledger ledger = search_on_gpu(model, seconds_for_a_try, Deadline::max(), [&](const Bench& bench) {
      Ledger replayed = replay(bench, model.plain_plan());
      no_sanitizer =
          footprints_under(bench, {.trace = model.trace().id, .order = Order::sync, .task = task::Measure{}})
              .without_sanitizer;
      return replayed;
    });
    const Report report = worded(model.trace(), ledger);
    if (report.verdict != Verdict::clean) {
      trouble("FAILED", "replay",
              report.doubts.empty() ? report.findings.front().summary : report.doubts.front(),
              "recording still works; replay its traces on another machine with this model of GPU");
      return;
    }
    fine("replay", "it matched the recording");
    if (no_sanitizer.empty()) {
      fine("check", std::format("{} measures what kernels touch", sanitizer_library().string()));
    } else {
      lacks_sanitizer(no_sanitizer);
    }
  }

  // As much as can be tried with no GPU, as when an image is built.
  void load_sanitizer() {
    try {
      const SanitizerApi loaded;
      fine("check", std::format("{} loads", sanitizer_library().string()));
    } catch (const SanitizerUnavailable& problem) {
      lacks_sanitizer(problem.what());
    }
  }

  void lacks_sanitizer(const std::string& problem) {
    trouble("limited", "check", "no Sanitizer API: " + problem,
            "bounds, unwritten memory and races in a kernel need it; it comes with the toolkit's "
            "compute-sanitizer, and with the extra cu13 or cu12 of culprit's wheel");
  }

  void look_for_racecheck() {
    if (const auto program = find_compute_sanitizer()) {
      fine("racecheck", program->string());
    } else {
      trouble("limited", "racecheck", "found no compute-sanitizer",
              "a few races within a kernel need it to be decided; put the toolkit's on the PATH");
    }
  }

  std::string folder_;
  std::vector<Row> rows_;
};

int doctor_command(const DoctorOptions& options) {
  return options.as_test_program ? run_test_program() : Doctor().examine();
}

}  // namespace

void add_doctor(CommandLine& line) {
  auto [flags, options] =
      line.add("doctor", "Try a recording here, and say how to mend what fails", doctor_command);
  flags.example("");
  flags.toggle("--as-test-program", "", options.as_test_program).hidden();
}

}  // namespace culprit
