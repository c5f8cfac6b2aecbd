#include "tests/support/files.h"

#include <fcntl.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "capture_format/data_blobs.h"

namespace culprit::testing {

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "culprit-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  // A new file, because a trace may still have the old one mapped.
  std::filesystem::remove(path);
  if (!(std::ofstream(path) << contents << std::flush)) {
    throw std::runtime_error("cannot write " + path.string());
  }
}

TraceWriter new_writer(const std::filesystem::path& path, WriterLimits limits,
                       LiveObjectSource live_objects) {
  return {Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)), TraceId{0xf11e},
          limits, std::move(live_objects)};
}

const Operation* first_gap(const Trace& trace) {
  const auto found = std::ranges::find_if(trace.operations, [](const Operation& operation) {
    return operation.is<Gap>() && operation.succeeded();
  });
  return found == trace.operations.end() ? nullptr : &*found;
}

void write_trace(const Trace& trace, const std::filesystem::path& path) {
  TraceWriter writer = new_writer(path);
  const auto define_all = [&](const auto& table) {
    for (const auto& [id, definition] : table) writer.define(definition);
  };
  writer.define(trace.process);
  define_all(trace.contexts);
  define_all(trace.apis);
  define_all(trace.binaries);
  define_all(trace.stacks);
  for (const auto& [id, code] : trace.code) writer.define_code(id, trace.blobs.get(code.cubin));
  define_all(trace.kernels);
  define_all(trace.graphs);
  define_all(trace.nvtx_ranges);
  if (!trace.host_memory.ranges.empty()) writer.define(trace.host_memory);
  define_all(trace.health);

  TraceWriter::Appender appender(writer);
  for (const auto& [name, blob] : trace.attachments)
    writer.define(Attachment{name, appender.save(trace.blobs.get(blob))});
  for (const Operation& operation : trace.operations) {
    for_each_data_blob(operation, [&](Hash blob) { appender.save(trace.blobs.get(blob)); });
    appender.append(operation);
  }
}

}  // namespace culprit::testing
