#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "capture_format/file/trace_writer.h"
#include "faults/rule_file.h"
#include "faults/shake.h"
#include "interpose/snapshot/trigger.h"

namespace culprit {

// What the recorder is to do to the program.
struct FaultSettings {
  std::vector<Rule> rules;
  std::vector<RuleFile> files;
  uint64_t seed = 0;
  std::optional<ShakeSettings> shake;

  bool any() const { return !rules.empty() || !files.empty() || shake; }
};

struct Settings {
  std::string output = "culprit-%h-%p.culprit";
  Mode mode = Mode::full;
  std::optional<uint64_t> max_size;
  std::string cupti;
  std::string on_fault;
  std::optional<std::chrono::nanoseconds> hang_after;
  bool sync = false;
  bool checkpoints = false;
  FaultSettings faults;
  WindowSettings window;
};

// A flag of `culprit record`, and its variable under the bare preload.
struct Setting {
  const char* flag;
  const char* variable;
  // Null for a flag that takes no value.
  const char* value_name;
  const char* help;
  // Throws BadInput, whose message leaves the flag or variable to the caller.
  void (*apply)(Settings& settings, const std::string& value);
  // Whether the recording can go on without it, if its value is wrong.
  bool ignored_if_wrong = false;
};

std::span<const Setting> setting_table();

// Throws BadInput, unless the wrong setting is optional: that goes to `ignore`.
Settings settings_from_environment(const std::function<void(const std::string&)>& ignore);

// Throws BadInput if some of them rule each other out.
void check_together(const Settings& settings);

constexpr const char* output_variable = "CULPRIT_OUTPUT";
constexpr const char* mode_variable = "CULPRIT_MODE";
constexpr const char* checkpoints_variable = "CULPRIT_CHECKPOINTS";
constexpr const char* on_fault_variable = "CULPRIT_ON_FAULT";
constexpr const char* inject_variable = "CULPRIT_INJECT";
constexpr const char* seed_variable = "CULPRIT_SEED";
constexpr const char* shake_variable = "CULPRIT_SHAKE";

// Replaces %p with the process id, %h with the host name and %% with a percent sign.
std::string expand_output_pattern(std::string_view pattern);
// A pattern that expands to exactly this text.
std::string literal_pattern(std::string_view text);

std::string host_name();

// The driver writes none while CUPTI has a subscriber.
bool core_dumps_are_configured();

}  // namespace culprit
