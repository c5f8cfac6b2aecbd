#include "interpose/output_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <random>
#include <system_error>

#include "base/log.h"
#include "base/standard_streams.h"
#include "base/units.h"
#include "interpose/bus_errors.h"
#include "interpose/disk_share.h"
#include "interpose/shim/trace_list.h"

namespace culprit {
namespace {

Descriptor create_new(const std::filesystem::path& path) {
  return above_standard_streams(Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
}

// Growing a file past the process's own limit would kill it with SIGXFSZ.
uint64_t allowed_size(uint64_t wanted) {
  rlimit allowed{};
  getrlimit(RLIMIT_FSIZE, &allowed);
  const uint64_t size = std::min<uint64_t>(wanted, allowed.rlim_cur);
  if (size < 16 << 10) throw std::system_error(ENOSPC, std::generic_category());
  return size;
}

// The whole file is mapped at the start, so a process whose address space is limited gets no such room.
uint64_t room_for_uploads(const WriterLimits& limits) {
  constexpr uint64_t more_than_a_gpu_holds = uint64_t{512} << 30;
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  if (address_space.rlim_cur != RLIM_INFINITY) return 0;
  return std::min(allowed_size(limits.disk_kept_free) - limits.file_size, more_than_a_gpu_holds);
}

WriterLimits limits_for(const Settings& settings, const std::filesystem::path& path) {
  WriterLimits limits{.mode = settings.mode, .awaits_snapshot = settings.window.start.has_value()};
  if (!settings.max_size) limits.disk_kept_free = half_the_free_disk(path);
  const uint64_t usual = settings.mode == Mode::flight ? default_ring_size : uint64_t{8} << 30;
  limits.file_size = allowed_size(settings.max_size.value_or(std::min(usual, limits.disk_kept_free)));
  if (!settings.max_size && settings.mode == Mode::full && !settings.window.any())
    limits.room_for_uploads = room_for_uploads(limits);
  return limits;
}

void start_writer(TraceOutput& output, Descriptor file, WriterLimits limits,
                  const LiveObjectSource& live_objects) {
  catch_bus_errors();
  output.writer = std::make_unique<TraceWriter>(std::move(file), new_trace_id(), limits, live_objects);
}

// Gives the words for its size.
std::string open_file(TraceOutput& output, const Settings& settings, const LiveObjectSource& live_objects) {
  std::error_code ignored;
  if (std::filesystem::is_directory(output.path, ignored))
    output.path /= expand_output_pattern(Settings{}.output);
  Descriptor file = create_new(output.path);
  if (!file && errno == EEXIST) {
    // Containers reuse process ids, so the id alone would not be unique.
    output.path.replace_extension(std::format("{}-{:08x}.culprit", getpid(), std::random_device()()));
    file = create_new(output.path);
  }
  if (!file) throw std::system_error(errno, std::generic_category());
  try {
    const WriterLimits limits = limits_for(settings, output.path);
    start_writer(output, std::move(file), limits, live_objects);
    if (limits.mode == Mode::flight) return "a ring of " + format_size(output.writer->size());
    return std::format("up to {}{}", format_size(limits.file_size),
                       limits.room_for_uploads != 0 ? " besides what fills the GPU's memory" : "");
  } catch (const std::system_error&) {
    unlink(output.path.c_str());
    throw;
  }
}

}  // namespace

TraceOutput open_output(const Settings& settings, const LiveObjectSource& live_objects) {
  TraceOutput output{.path = std::filesystem::absolute(expand_output_pattern(settings.output))};
  try {
    const std::string size = open_file(output, settings, live_objects);
    add_to_trace_list(output.path);
    say(std::format("recording in {} to {}, {}", settings.mode == Mode::full ? "full" : "flight mode",
                    output.path.string(), size));
    return output;
  } catch (const std::system_error& problem) {
    const std::string failure =
        std::format("cannot create {}: {}", output.path.string(), problem.code().message());
    TraceOutput in_memory;
    try {
      // Memory counts against a container's limit, and a report reads only the last two segments.
      start_writer(in_memory, Descriptor(memfd_create("culprit", MFD_CLOEXEC)),
                   {allowed_size(default_ring_size / 4), Mode::flight}, live_objects);
    } catch (const std::system_error&) {
      throw std::runtime_error(failure);
    }
    say(failure + "; recording in memory, for a report in this log only");
    add_to_trace_list(std::format("process {} was not recorded: {}", getpid(), failure));
    return in_memory;
  }
}

void add_to_trace_list(const std::string& entry) { tell_culprit(entry.c_str()); }

}  // namespace culprit
