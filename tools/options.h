#pragma once

// The options that several subcommands share, and the functions that add their flags.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "live/recording.h"
#include "tools/command_line.h"
#include "tools/exit_code.h"
#include "verdict/coverage.h"

namespace culprit {

// What every command that reads a trace takes.
struct TraceOptions {
  std::filesystem::path trace;
  std::vector<std::filesystem::path> symbols;
  // "-" is standard output.
  std::filesystem::path json;
  std::filesystem::path html;
};
// Leaves --html to the commands that have it.
void add_trace_flags(Flags& flags, TraceOptions& options);
void add_html_flag(Flags& flags, std::filesystem::path& file);

struct GpuOptions : TraceOptions {
  std::optional<double> timeout_seconds;
  GpuId gpu;
};
void add_gpu_flags(Flags& flags, GpuOptions& options);
// The same, but for TRACE.
void add_replay_flags(Flags& flags, GpuOptions& options);

// What `check` and `hunt` share.
struct SearchLimits {
  double budget_seconds = 600;
  // Only suspects with a kernel of this name, or such a function or file in a stack.
  std::string only;
  // No suspects of tests or kernels with these names.
  std::vector<std::string> skip;
  std::vector<std::filesystem::path> suppress;
  std::filesystem::path baseline;
  std::filesystem::path junit;
  Checks checks = available_checks();
  bool strict = false;
};
void add_search_flags(Flags& flags, SearchLimits& limits);

// For the commands that make something to send.
struct ShareOptions : GpuOptions {
  std::filesystem::path output;
  double budget_seconds = SearchLimits{}.budget_seconds;
  uint64_t finding = 1;
};
// Gives -o. Leaves --finding to the commands that have it.
Flag add_share_flags(Flags& flags, ShareOptions& options, const char* output_name, const char* output_help);
void add_finding_flag(Flags& flags, ShareOptions& options);

// Adds the recorder's settings, but for those whose variables are in `except`, and then the command.
void add_record_flags(Flags& flags, RecordOptions& options, std::initializer_list<std::string_view> except);

// For the commands that run the user's program, and keep their results in a folder.
struct LiveOptions {
  RecordOptions record;
  std::string check;
  std::filesystem::path folder;
  std::vector<std::filesystem::path> symbols;
  std::filesystem::path json;
  uint64_t seed = 0;
};
// Leaves --seed to the commands, since it means something else to each.
void add_live_flags(
    Flags& flags, LiveOptions& options, std::string_view command_name,
    const char* timeout_help = "Limit for one run (default: 30 s plus ten times the first run's length)");

}  // namespace culprit
