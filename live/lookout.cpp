#include "live/lookout.h"

#include <unistd.h>

#include <algorithm>
#include <format>
#include <optional>
#include <sstream>

#include "interpose/shim/trace_list.h"

namespace culprit {
namespace {

// Starting CUDA takes longer than this.
constexpr std::chrono::milliseconds between_looks{100};
// On a machine with thousands of processes, a look is slow.
constexpr int rest_per_time_looking = 10;

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// The real user, whom a set-user-id program leaves alone. False for a process that has ended.
bool runs_as_another_user(pid_t id) {
  constexpr std::string_view label = "\nUid:";
  const std::string status = read_process_file(id, "status");
  uid_t user = 0;
  return has(status, label) && has(status, "\nVmSize:") &&
         std::istringstream(status.substr(status.find(label) + label.size())) >> user && user != getuid();
}

}  // namespace

void Lookout::look() {
  const auto started = std::chrono::steady_clock::now();
  if (started < next_look_) return;
  for (const ProcessTree::Member& process : tree_.members()) {
    if (!preloaded_.contains(process) && !unreached_.contains(process)) examine(process);
  }
  const auto now = std::chrono::steady_clock::now();
  next_look_ =
      now + std::max<std::chrono::nanoseconds>(between_looks, rest_per_time_looking * (now - started));
}

void Lookout::examine(const ProcessTree::Member& process) {
  const std::string environment = read_process_file(process.id, "environ");
  const bool has_list = has(environment, trace_list_variable);
  // Reading a process's maps holds up its threads, so ordinary ones are spared.
  if (has_list && !runs_as_another_user(process.id)) return;
  const std::string maps = read_process_file(process.id, "maps");
  // It has just started another program.
  if (read_process_file(process.id, "environ") != environment) return;
  // A process that sets its title hides its whole environment. A launcher that passes on only some variables
  // may leave the preload with no list to write to.
  const bool has_only_the_preload = !has_list && has(environment, "libculprit");
  if (has(maps, "/libculprit") && !has_only_the_preload) {
    preloaded_.insert(process);
  } else if (has(maps, "/libcuda.so")) {
    unreached_[process] =
        "it loaded the driver without the recorder or its variables, as after sudo or env -i";
  } else if (maps.empty() && runs_as_another_user(process.id)) {
    unreached_[process] = "it runs as another user, so culprit cannot see whether it uses the GPU";
  }
}

std::vector<std::string> Lookout::failures() const {
  std::vector<std::string> lines;
  lines.reserve(unreached_.size());
  for (const auto& [process, reason] : unreached_)
    lines.push_back(std::format("process {} ({}) may be unchecked: {}", process.id, process.name, reason));
  for (const ProcessTree::Member& process : tree_.members()) {
    lines.push_back(
        std::format("process {} ({}) was left running, and may yet use the GPU; have the command wait for it "
                    "or end it, or give hunt --for",
                    process.id, process.name));
  }
  return lines;
}

}  // namespace culprit
