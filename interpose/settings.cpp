#include "interpose/settings.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <format>

#include "capture_format/error.h"
#include "capture_format/units.h"

namespace culprit {
namespace {

void set_max_size(Settings& settings, const std::string& value) {
  settings.max_size = parse_size(value);
  if (!settings.max_size) throw BadInput(std::format("'{}' is not a size such as 64M or 8G", value));
  if (*settings.max_size < 64 << 10) {
    throw BadInput(std::format("'{}' is under the smallest limit, 64K", value));
  }
}

constexpr auto table = std::to_array<Setting>({
    {"-o,--output", output_variable, "TRACE",
     "Where to write the trace; %p is the process id and %h the host",
     [](Settings& settings, const std::string& value) { settings.output = value; }},
    {"--max-size", "CULPRIT_MAX_SIZE", "SIZE",
     "Stop recording at this size (default: 8G or half the free disk, whichever is less)", set_max_size},
    {"--cupti", "CULPRIT_CUPTI", "FILE", "The libcupti to load if the program has none of its own",
     [](Settings& settings, const std::string& value) { settings.cupti = value; }},
});

}  // namespace

std::span<const Setting> setting_table() { return table; }

Settings settings_from_environment() {
  Settings settings;
  for (const Setting& setting : table) {
    const char* value = std::getenv(setting.variable);
    if (value == nullptr || *value == '\0') continue;
    try {
      setting.apply(settings, value);
    } catch (const BadInput& problem) {
      throw BadInput(std::format("{}: {}", setting.variable, problem.what()));
    }
  }
  return settings;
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

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace culprit
