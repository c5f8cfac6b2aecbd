#include "interpose/settings.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>

#include "base/error.h"
#include "base/spelling.h"
#include "base/units.h"

namespace culprit {
namespace {

void set_max_size(Settings& settings, const std::string& value) {
  settings.max_size = require_size(value);
  if (*settings.max_size < 64 << 10) {
    throw BadInput(std::format("'{}' is under the smallest limit, 64K", value));
  }
}

void set_mode(Settings& settings, const std::string& value) {
  settings.mode = enum_named<Mode>(value, "a mode");
}

bool parse_switch(const std::string& value) {
  const std::string word = lowercase(trimmed(value));
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  throw BadInput(std::format("'{}' is not 1 or 0", value));
}

void set_snapshot_interval(Settings& settings, const std::string& value) {
  const Trigger interval = Trigger::parse(value);
  if (!interval.is_an_amount() || interval.is_reached(0, {}))
    throw BadInput(std::format("'{}' is not an interval such as op:100000 or time:10m", value));
  settings.window.snapshot_every = interval;
}

void set_max_pause(Settings& settings, const std::string& value) {
  settings.window.max_pause =
      std::min<std::chrono::nanoseconds>(require_duration(value), std::chrono::days(1));
}

void set_hang_after(Settings& settings, const std::string& value) {
  const std::chrono::nanoseconds time = require_duration(value);
  if (time < std::chrono::milliseconds(100))
    throw BadInput(std::format("'{}' is under the shortest time, 100ms", value));
  settings.hang_after = time;
}

void set_seed(Settings& settings, const std::string& value) {
  const auto seed = parse_count(value);
  if (!seed) throw BadInput(std::format("'{}' is not a whole number", value));
  settings.faults.seed = *seed;
}

void add_rules(Settings& settings, const std::string& value) {
  std::ranges::move(parse_rules(value), std::back_inserter(settings.faults.rules));
}

void add_memory_cap(Settings& settings, const std::string& value) {
  settings.faults.rules.push_back(memory_cap_rule(require_size(value)));
}

// It is listed even if it is wrong, since it may be mended while the program runs.
template <RuleFormat format>
void add_rule_file(Settings& settings, const std::string& value) {
  settings.faults.files.emplace_back(value, format).read();
}

constexpr auto table = std::to_array<Setting>({
    {"-o,--output", output_variable, "TRACE",
     "Where to write the trace; %p is the process id and %h the host",
     [](Settings& settings, const std::string& value) { settings.output = value; }},
    {"--mode", mode_variable, "MODE",
     "full, which can be replayed (the default), or flight, which keeps only the latest calls", set_mode},
    {"--max-size", "CULPRIT_MAX_SIZE", "SIZE",
     "The trace's limit (default: 8G and what fills the GPU, or 64M in flight mode; half the disk stays "
     "free)",
     set_max_size},
    {"--start-at", "CULPRIT_START_AT", "WHEN",
     "Record in full only from op:N, time:30s, kernel:GLOB, range:GLOB or profiler, with a snapshot",
     [](Settings& settings, const std::string& value) { settings.window.start = Trigger::parse(value); }},
    {"--stop-after", "CULPRIT_STOP_AFTER", "WHEN",
     "Go on in flight mode after this; operations and time count from the start",
     [](Settings& settings, const std::string& value) { settings.window.stop = Trigger::parse(value); }},
    {"--rolling", "CULPRIT_ROLLING", nullptr,
     "Keep only the latest snapshot and what follows it, and so stay under the limit",
     [](Settings& settings, const std::string& value) { settings.window.rolling = parse_switch(value); }},
    {"--snapshot-every", "CULPRIT_SNAPSHOT_EVERY", "WHEN",
     "Roll at least this often, as in op:100000 or time:10m", set_snapshot_interval},
    {"--max-pause", "CULPRIT_MAX_PAUSE", "TIME",
     "Go on in flight mode if a snapshot takes longer (default: 30s)", set_max_pause},
    {"--checkpoints", checkpoints_variable, nullptr,
     "Save device memory where the host reads what atomics may have ordered (on in hunt)",
     [](Settings& settings, const std::string& value) { settings.checkpoints = parse_switch(value); }},
    {"--cupti", "CULPRIT_CUPTI", "FILE", "The libcupti to load if the program has none of its own",
     [](Settings& settings, const std::string& value) { settings.cupti = value; }},
    {"--on-fault", on_fault_variable, "COMMAND",
     "Run this at the first fatal CUDA error, with the trace's path as $1",
     [](Settings& settings, const std::string& value) { settings.on_fault = value; }},
    {"--hang-after", "CULPRIT_HANG_AFTER", "TIME",
     "Say in the log what is unfinished, once nothing has finished for this long, as in 60s", set_hang_after,
     true},
    {"--inject", inject_variable, "RULE", "Inject a fault, as in on=alloc,skip=10,count=1,do=oom; repeatable",
     add_rules, true},
    {"--inject-file", "CULPRIT_INJECT_FILE", "FILE",
     "Rules, one on a line, read again whenever the file changes", add_rule_file<RuleFormat::culprit>, true},
    {"--injector-config", "FAULT_INJECTOR_CONFIG_PATH", "FILE", "The JSON file of NVIDIA's fault injector",
     add_rule_file<RuleFormat::injector>, true},
    {"--memory-cap", "CULPRIT_MEMORY_CAP", "SIZE", "Make the GPU seem to have only this much memory",
     add_memory_cap, true},
    {"--seed", seed_variable, "S", "Draws the calls that percent= picks, and the bits to flip (default: 0)",
     set_seed, true},
    {"--sync", "CULPRIT_SYNC", nullptr, "Wait for each launch, copy and memset before its call returns",
     [](Settings& settings, const std::string& value) { settings.sync = parse_switch(value); }, true},
    {"--shake", shake_variable, "SEED[:DELAY]",
     "Delay the work of streams that the seed picks (by 100ms, unless given)",
     [](Settings& settings, const std::string& value) {
       settings.faults.shake = ShakeSettings::parse(value);
     },
     true},
});

}  // namespace

std::span<const Setting> setting_table() { return table; }

Settings settings_from_environment(const std::function<void(const std::string&)>& ignore) {
  Settings settings;
  for (const Setting& setting : table) {
    const char* value = std::getenv(setting.variable);
    if (value == nullptr || *value == '\0') continue;
    // One wrong rule must not cost the others.
    const bool is_list = setting.variable == std::string_view(inject_variable);
    for (const std::string& part : is_list ? split_rules(value) : std::vector<std::string>{value}) {
      try {
        setting.apply(settings, part);
      } catch (const BadInput& problem) {
        const std::string message = std::format("{}: {}", setting.variable, problem.what());
        if (!setting.ignored_if_wrong) throw BadInput(message);
        ignore(message);
      }
    }
  }
  check_together(settings);
  return settings;
}

void check_together(const Settings& settings) {
  if (settings.mode == Mode::flight && settings.window.any()) {
    throw BadInput("a window or rolling capture needs the mode full, not flight");
  }
}

std::string expand_output_pattern(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const std::string_view next = pattern.substr(0, 2);
    if (next == "%p") {
      path += std::to_string(getpid());
    } else if (next == "%h") {
      path += host_name();
    } else {
      path += pattern.front();
    }
    pattern.remove_prefix(next == "%p" || next == "%h" || next == "%%" ? 2 : 1);
  }
  return path;
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern;
}

bool core_dumps_are_configured() {
  return std::ranges::any_of(
      std::array{"CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "CUDA_ENABLE_USER_TRIGGERED_COREDUMP"},
      [](const char* variable) {
        const char* value = std::getenv(variable);
        return value != nullptr && parse_count(value).value_or(0) != 0;
      });
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace culprit
