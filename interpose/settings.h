#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace culprit {

struct Settings {
  std::string output = "culprit-%h-%p.culprit";
  std::optional<uint64_t> max_size;
  std::string cupti;
};

// A flag of `culprit record`, and its variable under the bare preload.
struct Setting {
  const char* flag;
  const char* variable;
  const char* value_name;
  const char* help;
  // Throws BadInput, whose message leaves the flag or variable to the caller.
  void (*apply)(Settings& settings, const std::string& value);
};

std::span<const Setting> setting_table();

// Throws BadInput.
Settings settings_from_environment();

constexpr const char* output_variable = "CULPRIT_OUTPUT";

// Names a file for `culprit` to read. Each recorder adds to it the absolute path of its trace, or else why it
// has none, and a NUL.
constexpr const char* trace_list_variable = "CULPRIT_TRACE_LIST";

// Replaces %p with the process id, %h with the host name and %% with a percent sign.
std::string expand_output_pattern(std::string_view pattern);
// A pattern that expands to exactly this text.
std::string literal_pattern(std::string_view text);

std::string host_name();

}  // namespace culprit
