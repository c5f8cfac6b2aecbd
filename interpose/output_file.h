#pragma once

#include <filesystem>

#include "capture_format/mapped_file.h"
#include "interpose/settings.h"

namespace culprit {

struct OutputFile {
  Descriptor descriptor;
  std::filesystem::path path;
  TraceId id;
  uint64_t size_limit = 0;
};

// Creates this process's trace, private to its user. If the name is taken, it adds a suffix.
// Throws std::system_error.
OutputFile create_output_file(const Settings& settings);

// Tells the `culprit` that started this process, if one did.
void add_to_trace_list(const std::string& entry);

}  // namespace culprit
