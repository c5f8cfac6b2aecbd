#include "interpose/output_file.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <random>
#include <system_error>
#include <tuple>

namespace culprit {
namespace {

Descriptor create_new(const std::filesystem::path& path) {
  return Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

uint64_t size_limit(const Settings& settings, const std::filesystem::path& path) {
  const uint64_t wanted = settings.max_size.value_or(
      std::min<uint64_t>(uint64_t{8} << 30, std::filesystem::space(path).available / 2));
  // Growing a file past the process's own limit would kill it with SIGXFSZ.
  rlimit allowed{};
  getrlimit(RLIMIT_FSIZE, &allowed);
  return std::min<uint64_t>(wanted, allowed.rlim_cur);
}

}  // namespace

OutputFile create_output_file(const Settings& settings) {
  std::random_device random;
  OutputFile output{.path = std::filesystem::absolute(expand_output_pattern(settings.output)),
                    .id = TraceId{uint64_t{random()} << 32 | random()}};
  if (std::filesystem::is_directory(output.path)) output.path /= expand_output_pattern(Settings{}.output);
  output.descriptor = create_new(output.path);
  if (!output.descriptor && errno == EEXIST) {
    // Containers reuse process ids, so the id alone would not be unique.
    output.path.replace_extension(std::format("{}-{:08x}.culprit", getpid(), random()));
    output.descriptor = create_new(output.path);
  }
  if (!output.descriptor) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + output.path.string());
  }
  output.size_limit = size_limit(settings, output.path);
  if (output.size_limit < 4096) {
    std::filesystem::remove(output.path);
    throw std::system_error(ENOSPC, std::generic_category(), "cannot write " + output.path.string());
  }
  add_to_trace_list(output.path);
  return output;
}

void add_to_trace_list(const std::string& entry) {
  const char* list_path = std::getenv(trace_list_variable);
  if (list_path == nullptr) return;
  const Descriptor list(open(list_path, O_WRONLY | O_APPEND | O_CLOEXEC));
  if (list) std::ignore = write(list.get(), entry.c_str(), entry.size() + 1);
}

}  // namespace culprit
