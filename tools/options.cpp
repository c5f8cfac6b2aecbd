#include "tools/options.h"

#include <format>

#include "base/search.h"
#include "tools/trace_paths.h"

namespace culprit {
namespace {

void add_output_flags(Flags& flags, auto& options) {
  flags.texts("--symbols", "DIR", "A folder of binaries or debug files, matched by build id",
              options.symbols);
  flags.text("--json", "FILE", "Also write the result as JSON; - is standard output", options.json);
}

void add_budget_flag(Flags& flags, double& budget) {
  flags.seconds("--budget", "Stop searching after this long (default: 600)", budget);
}

}  // namespace

void add_trace_flags(Flags& flags, TraceOptions& options) {
  flags.text("TRACE", "", "A file that `culprit record` or the preload wrote", options.trace).required();
  add_output_flags(flags, options);
}

void add_html_flag(Flags& flags, std::filesystem::path& file) {
  flags.text("--html", "FILE", "Also write the report as one page that works offline", file);
}

void add_gpu_flags(Flags& flags, GpuOptions& options) {
  flags
      .value("TRACE", "", "A trace, or a folder with one in it",
             [&trace = options.trace](const std::string& path) { trace = only_trace_in(path); })
      .required();
  add_replay_flags(flags, options);
}

void add_replay_flags(Flags& flags, GpuOptions& options) {
  add_output_flags(flags, options);
  flags.seconds("--timeout", "Limit for one replay (default: 60 s plus ten times the recording's length)",
                options.timeout_seconds);
  flags.count<uint32_t>("--gpu", "N", "Of a trace with work on several GPUs, only the Nth to be given work",
                        options.gpu.value, 1);
}

void add_search_flags(Flags& flags, SearchLimits& limits) {
  add_budget_flag(flags, limits.budget_seconds);
  flags.text("--only", "GLOB",
             "Only suspects with a matching kernel, or function, file or file:line in a stack", limits.only);
  flags.texts("--suppress", "FILE", "Do not count the findings that this file names", limits.suppress);
  flags.texts("--skip", "GLOB", "Leave out the tests and kernels with a matching name", limits.skip);
  flags.text("--baseline", "REPORT", "Count only what this earlier JSON report or hunt folder does not have",
             limits.baseline);
  flags.text("--junit", "FILE", "Also write JUnit XML, with a case for each test", limits.junit);
  flags.value("--checks", "LIST",
              "Only these of races, lifetimes, bounds, unwritten and kernel-races (default: all)",
              [&checks = limits.checks](const std::string& list) { checks = parse_checks(list); });
  flags.toggle("--strict", "Count every unordered conflict and unwritten read, harmless or not",
               limits.strict);
}

Flag add_share_flags(Flags& flags, ShareOptions& options, const char* output_name, const char* output_help) {
  add_gpu_flags(flags, options);
  add_budget_flag(flags, options.budget_seconds);
  return flags.text("-o,--output", output_name, output_help, options.output);
}

void add_finding_flag(Flags& flags, ShareOptions& options) {
  flags.count("--finding", "N", "Which finding, as check lists them (default: 1)", options.finding, 1);
}

void add_record_flags(Flags& flags, RecordOptions& options, std::initializer_list<std::string_view> except) {
  for (const Setting& setting : setting_table()) {
    if (contains(except, setting.variable)) continue;
    const auto store = [&options, &setting](const std::string& value) {
      options.settings[setting.variable] = value;
    };
    Flag flag = setting.value_name == nullptr
                    ? flags.toggle(setting.flag, setting.help, store)
                    : flags.value(setting.flag, setting.value_name, setting.help, store);
    flag.or_from_variable(setting.variable);
    if (setting.variable == std::string_view(inject_variable)) flag.joined();
  }
  flags.command(options.command);
}

void add_live_flags(Flags& flags, LiveOptions& options, std::string_view command_name,
                    const char* timeout_help) {
  flags.text("-o,--output", "DIR",
             std::format("A new or empty folder for what it keeps (default: culprit-{}-N)", command_name),
             options.folder);
  flags.text("--check", "COMMAND",
             "A shell line that fails if a live run went wrong; it reads the run's output", options.check);
  flags.seconds("--timeout", timeout_help, options.record.timeout_seconds);
  add_output_flags(flags, options);
  add_record_flags(flags, options.record, {output_variable, seed_variable, shake_variable});
}

}  // namespace culprit
