#include "interpose/alarm/alarm.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <thread>

#include "base/log.h"
#include "base/spawning.h"
#include "base/units.h"
#include "capture_format/file/decode.h"
#include "interpose/alarm/child.h"
#include "interpose/host/memory.h"

namespace culprit {
namespace {

using namespace std::chrono_literals;

// Together they stay under the 40 s that Spark RAPIDS gives a failing executor.
constexpr auto time_for_open_work = 250ms;
constexpr auto time_for_report = 10s;
constexpr auto time_for_command = 20s;
constexpr auto longest_hold = 35s;

std::filesystem::path reporter_program() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&reporter_program), &self);
  return std::filesystem::path(self.dli_fname).replace_filename("culprit-reporter");
}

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
  const auto deadline = std::chrono::steady_clock::now() + time_for_open_work;
  while (open_work_.load(std::memory_order_acquire) != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  for (const Health& health : health_.read()) output_.writer->define(health);
  output_.writer->define(describe_host_memory());
}

// Another process does this, so that neither a crash nor a hang in reading debug files can reach the program.
void Alarm::report(Result error) const {
  const auto kept = output_.writer->descriptor();
  const Descriptor reopened(kept ? -1 : open(output_.path.c_str(), O_RDONLY | O_CLOEXEC));
  const Descriptor answer(memfd_create("culprit-stacks", MFD_CLOEXEC));
  const std::string problem = run_child(
      {{reporter_program(), output_.path}, {}, kept.value_or(reopened.get()), answer.get(), time_for_report});
  if (!problem.empty()) {
    say(std::format("{}; there is no report, because {} {}; run: culprit explain {}", error_name(error),
                    reporter_program().string(), problem, output_.path.string()));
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
  const bool takes_path = on_fault_.find("$1") != std::string::npos ||
                          on_fault_.find("${1") != std::string::npos ||
                          on_fault_.find("$@") != std::string::npos;
  // A trace that is only in memory can still be copied from there.
  const std::string trace = output_.path.empty() ? std::format("/proc/{}/fd/{}", getpid(),
                                                               output_.writer->descriptor().value_or(-1))
                                                 : output_.path.string();
  const std::string script = takes_path ? on_fault_ : std::format("{} \"$1\"", trimmed(on_fault_));
  const std::string problem = run_child({{"/bin/sh", "-c", script, "sh", trace},
                                         environment_without_culprit(),
                                         {},
                                         STDERR_FILENO,
                                         time_for_command});
  if (!problem.empty()) say("the command in CULPRIT_ON_FAULT " + problem);
}

}  // namespace culprit
