#pragma once

#include <string>

#include "capture_format/file/trace_writer.h"
#include "capture_format/trace.h"

namespace culprit::testing {

// Is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);

TraceWriter new_writer(
    const std::filesystem::path& path, WriterLimits limits = {uint64_t{1} << 30},
    LiveObjectSource live_objects = [](const auto&) {});

// Null if there is none.
const Operation* first_gap(const Trace& trace);

// As the recorder would have, from one thread. The trace's own id is not kept.
void write_trace(const Trace& trace, const std::filesystem::path& path);

}  // namespace culprit::testing
