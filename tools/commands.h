#pragma once

// Each subcommand's options, and the function that runs it and gives the exit code.

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/search/fuzz.h"

namespace culprit {

enum ExitCode : int { exit_clean = 0, exit_found = 1, exit_bad_input = 2, exit_cannot_tell = 3 };

struct RecordOptions {
  // By the name of the setting's variable.
  std::map<std::string, std::string> settings;
  bool force = false;
  std::vector<std::string> command;
};
int record_command(const RecordOptions& options);

// What every command that reads a trace takes.
struct TraceOptions {
  std::filesystem::path trace;
  std::vector<std::filesystem::path> symbols;
  // "-" is standard output.
  std::filesystem::path json;
};
int explain_command(const TraceOptions& options);

struct ShowOptions : TraceOptions {
  std::vector<std::string> kinds;
  std::optional<uint32_t> stream;
  std::optional<uint32_t> thread;
  std::string name;
  uint64_t from = 1;
  uint64_t to = UINT64_MAX;
  bool stacks = false;
};
int show_command(const ShowOptions& options);

struct GpuOptions : TraceOptions {
  std::optional<double> timeout_seconds;
};

struct ReplayOptions : GpuOptions {
  bool sync = false;
  std::optional<uint64_t> order;
  std::filesystem::path plan;
  std::vector<std::string> inject;
  std::optional<uint64_t> fill;
  std::string sanitizer;
};
int replay_command(const ReplayOptions& options);

struct FuzzCommandOptions : GpuOptions, FuzzOptions {};
int fuzz_command(const FuzzCommandOptions& options);

// What `check` and `hunt` share.
struct SearchLimits {
  double budget_seconds = 600;
  // Only suspects with a function or file of this name in a stack.
  std::string only;
};

struct CheckOptions : GpuOptions, SearchLimits {};
int check_command(const CheckOptions& options);

struct HuntOptions : SearchLimits {
  RecordOptions record;
  std::filesystem::path folder;
  std::vector<std::filesystem::path> symbols;
  std::filesystem::path json;
  std::filesystem::path verify;
  std::optional<double> timeout_seconds;
  std::optional<std::chrono::nanoseconds> run_for;
  uint64_t until_fail = 1;
};
int hunt_command(const HuntOptions& options);

}  // namespace culprit
