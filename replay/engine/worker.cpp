#include "replay/engine/worker.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <format>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/spawning.h"

namespace culprit {

Worker::Worker(const std::vector<std::string>& launcher, const std::vector<std::string>& command)
    : has_launcher_(!launcher.empty()) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw CannotTell(std::format("cannot start a worker: {}", std::strerror(errno)));
  }
  channel_.emplace(Descriptor(ends[0]));
  const Descriptor workers_end(ends[1]);

  std::vector<std::string> words = launcher;
  words.insert(words.end(), command.begin(), command.end());
  try {
    id_ = spawn(
        {.command = words,
         .environment = environment_without_culprit(),
         // Kernels print, and would do so again in every run.
         .redirections = {{Channel::worker_descriptor, workers_end.get()}, {STDOUT_FILENO, "/dev/null"}},
         // A launcher's own children must be killed with it.
         .own_group = has_launcher_});
  } catch (const std::system_error& problem) {
    throw CannotTell(std::format("cannot start {}: {}", words.front(), problem.code().message()));
  }
}

int Worker::stop(bool idle) {
  if (id_ == 0) return 0;
  channel_.reset();
  if (!has_launcher_) {
    kill(id_, SIGKILL);
  } else if (!idle) {
    kill(-id_, SIGKILL);
  }
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  return status;
}

}  // namespace culprit
