#pragma once

#include <filesystem>

#include "interpose/settings.h"

namespace culprit {

struct TraceOutput {
  std::unique_ptr<TraceWriter> writer;
  // Empty if the trace is only in memory.
  std::filesystem::path path;
};

// Creates this process's trace, private to its user, and says so in the log. If the name is taken, it adds a
// suffix. If there can be no file, it keeps a ring in memory, so that a fault is still reported.
// Throws std::runtime_error.
TraceOutput open_output(const Settings& settings, const LiveObjectSource& live_objects);

// Tells the `culprit` that started this process, if one did.
void add_to_trace_list(const std::string& entry);

}  // namespace culprit
