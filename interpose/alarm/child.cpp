#include "interpose/alarm/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <format>
#include <thread>

#include "base/spawning.h"

namespace culprit {
namespace {

int spawn(const Child& child, pid_t& process) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (child.input) {
    posix_spawn_file_actions_adddup2(&files, *child.input, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&files, child.output, STDOUT_FILENO);

  sigset_t blocked;
  sigset_t all;
  sigemptyset(&blocked);
  sigfillset(&all);
  // In a group of its own, it would be stopped for writing to a terminal that asks for that.
  sigaddset(&blocked, SIGTTOU);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawn(&process, child.command.front().c_str(), &files, &attributes,
                                c_strings(child.command).data(), c_strings(child.environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

std::string run_child(const Child& child) {
  pid_t process = 0;
  if (const int error = spawn(child, process))
    return std::format("could not start: {}", std::strerror(error));
  const auto deadline = std::chrono::steady_clock::now() + child.limit;
  // Where the program reaps every child itself, this fails, and the status stays zero.
  int status = 0;
  while (waitpid(process, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() >= deadline) {
      kill(-process, SIGKILL);
      // It may be stuck in the kernel, on a file system that no longer answers.
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      waitpid(process, nullptr, WNOHANG);
      return std::format("was ended after {} s", child.limit.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (WIFSIGNALED(status)) return std::format("died ({})", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) == 0 ? "" : std::format("exited with {}", WEXITSTATUS(status));
}

}  // namespace culprit
