#pragma once

// Each subcommand's options, and the function that runs it and gives the exit code.

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "live/recording.h"
#include "replay/prove/fuzz.h"

namespace culprit {

enum ExitCode : int { exit_clean = 0, exit_found = 1, exit_bad_input = 2, exit_cannot_tell = 3 };

int record_command(const RecordOptions& options);

// What every command that reads a trace takes.
struct TraceOptions {
  std::filesystem::path trace;
  std::vector<std::filesystem::path> symbols;
  // "-" is standard output.
  std::filesystem::path json;
  std::filesystem::path html;
};

struct ExplainOptions : TraceOptions {
  std::vector<std::filesystem::path> more;
};
int explain_command(const ExplainOptions& options);

struct ShowOptions : TraceOptions {
  std::vector<std::string> kinds;
  std::optional<uint32_t> stream;
  std::optional<uint32_t> thread;
  std::string name;
  uint64_t from = 1;
  uint64_t to = UINT64_MAX;
  bool stacks = false;
  std::filesystem::path perfetto;
};
int show_command(const ShowOptions& options);

struct GpuOptions : TraceOptions {
  std::optional<double> timeout_seconds;
};

struct ReplayOptions : GpuOptions {
  bool sync = false;
  std::optional<uint64_t> order;
  std::filesystem::path plan;
  std::optional<uint64_t> finding;
  std::vector<std::string> inject;
  std::optional<uint64_t> memory_cap;
  std::optional<uint64_t> seed;
  std::optional<uint64_t> fill;
  std::string sanitizer;
};
int replay_command(const ReplayOptions& options);

struct FuzzCommandOptions : GpuOptions, FuzzOptions {};
int fuzz_command(const FuzzCommandOptions& options);

// What `check` and `hunt` share.
struct SearchLimits {
  double budget_seconds = 600;
  // Only suspects with a kernel of this name, or such a function or file in a stack.
  std::string only;
  std::vector<std::filesystem::path> suppress;
};

struct CheckOptions : GpuOptions, SearchLimits {};
int check_command(const CheckOptions& options);

// For the commands that make something to send.
struct ShareOptions : GpuOptions {
  std::filesystem::path output;
  double budget_seconds = SearchLimits{}.budget_seconds;
  uint64_t finding = 1;
};
int minimize_command(const ShareOptions& options);
int export_command(const ShareOptions& options);

struct PackOptions : ShareOptions {
  bool no_data = false;
};
int pack_command(const PackOptions& options);

// What the commands that run the user's program, and keep their results in a folder, share.
struct LiveOptions {
  RecordOptions record;
  std::string check;
  std::filesystem::path folder;
  std::vector<std::filesystem::path> symbols;
  std::filesystem::path json;
  uint64_t seed = 0;
};

struct LiveFuzzOptions : LiveOptions {
  uint64_t runs = 20;
};
int live_fuzz_command(const LiveFuzzOptions& options);

struct SweepOptions : LiveOptions {
  std::string on;
  std::string action;
  uint64_t runs = UINT64_MAX;
};
int sweep_command(const SweepOptions& options);

struct DoctorOptions {
  // It then is the small CUDA program that it tries to record.
  bool as_test_program = false;
};
int doctor_command(const DoctorOptions& options);

struct HuntOptions : LiveOptions, SearchLimits {
  uint64_t live_runs = 0;
  std::filesystem::path verify;
  std::filesystem::path html;
  std::optional<std::chrono::nanoseconds> run_for;
  uint64_t until_fail = 1;
};
int hunt_command(const HuntOptions& options);

}  // namespace culprit
