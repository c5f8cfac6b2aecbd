#include "interpose/alarm/alarm.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <thread>

#include "base/log.h"
#include "base/spawning.h"
#include "base/standard_streams.h"
#include "capture_format/file/decode.h"
#include "interpose/alarm/child.h"
#include "interpose/alarm/fault_command.h"
#include "interpose/alarm/reporter.h"
#include "interpose/host/memory.h"

namespace culprit {
namespace {

using namespace std::chrono_literals;

// With the reporter's time, they stay under the 40 s that Spark RAPIDS gives a failing executor.
constexpr auto time_for_open_calls = 250ms;
constexpr auto time_for_command = 20s;
constexpr auto longest_hold = 35s;

// A path from which a command can copy a trace that has no file. A copy takes its name and its mode from
// here: named after the descriptor's number, those of a job's processes would replace each other.
class TraceInMemory {
 public:
  explicit TraceInMemory(Descriptor trace)
      : trace_(std::move(trace)), path_(std::format("/proc/{}/fd/{}", getpid(), trace_.get())) {
    fchmod(trace_.get(), 0600);
    std::error_code failed;
    std::string folder = std::filesystem::temp_directory_path(failed) / "culprit-XXXXXX";
    if (failed || mkdtemp(folder.data()) == nullptr) return;
    folder_ = folder;
    const std::filesystem::path link = folder_ / expand_output_pattern(Settings{}.output);
    std::filesystem::create_symlink(path_, link, failed);
    if (!failed) path_ = link;
  }
  TraceInMemory(const TraceInMemory&) = delete;
  ~TraceInMemory() {
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  Descriptor trace_;
  std::filesystem::path path_;
  std::filesystem::path folder_;
};

}  // namespace

void Alarm::sound(Result error) {
  {
    std::unique_lock lock(mutex_);
    if (release_by_) {
      finishing_.wait_until(lock, *release_by_, [&] { return finished_; });
      return;
    }
    release_by_ = std::chrono::steady_clock::now() + longest_hold;
  }
  try {
    gather_evidence();
    report(error);
    if (!on_fault_.empty()) run_users_command();
  } catch (const std::exception& problem) {
    say(std::format("{}; its report failed: {}", error_name(error), problem.what()));
  }
  const std::scoped_lock lock(mutex_);
  finished_ = true;
  finishing_.notify_all();
}

void Alarm::gather_evidence() {
  const auto deadline = std::chrono::steady_clock::now() + time_for_open_calls;
  while (open_calls_.load(std::memory_order_acquire) != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  // A program that closed the trace's descriptor closed NVML's too, and the numbers may be its own by now.
  const bool may_ask = !output_.writer->was_closed();
  for (const Health& health :
       may_ask ? health_.read() : health_.unread("the program closed NVML's descriptors"))
    output_.writer->define(health);
  output_.writer->define(describe_host_memory());
}

void Alarm::report(Result error) const {
  const Descriptor answer = above_standard_streams(Descriptor(memfd_create("culprit-stacks", MFD_CLOEXEC)));
  if (const std::string problem = run_reporter(output_, Occasion::fault, answer.get()); !problem.empty()) {
    say(std::format("{}; {}", error_name(error), problem));
    return;
  }
  // It gives back the stacks that it printed, with their source lines: the binaries may never be seen again.
  std::vector<uint64_t> message;
  uint64_t size = 0;
  lseek(answer.get(), 0, SEEK_SET);
  while (read(answer.get(), &size, sizeof size) == sizeof size) {
    message.resize(size / sizeof(uint64_t));
    if (read(answer.get(), message.data(), size) != static_cast<ssize_t>(size)) return;
    output_.writer->define(std::get<Definition>(decode_entry(std::as_bytes(std::span(message)))));
  }
}

void Alarm::run_users_command() const {
  const auto [script, gets_trace] = fault_command(on_fault_);
  if (!gets_trace)
    say("the command in CULPRIT_ON_FAULT is not given the trace; write \"$1\" where it wants it");
  std::optional<TraceInMemory> in_memory;
  const std::string trace =
      output_.path.empty() ? in_memory.emplace(output_.writer->open_for_reading()).path() : output_.path;
  const std::string problem = run_child({{"/bin/sh", "-c", script, "sh", trace},
                                         environment_without_culprit(),
                                         {},
                                         STDERR_FILENO,
                                         time_for_command});
  if (!problem.empty()) say("the command in CULPRIT_ON_FAULT " + problem);
}

}  // namespace culprit
