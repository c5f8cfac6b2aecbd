#include "interpose/alarm/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <format>
#include <system_error>
#include <thread>

#include "base/spawning.h"
#include "base/standard_streams.h"

namespace culprit {
namespace {

pid_t start(const Child& child) {
  sigset_t blocked;
  sigemptyset(&blocked);
  // In a group of its own, it would be stopped for writing to a terminal that asks for that.
  sigaddset(&blocked, SIGTTOU);
  const Redirection input =
      child.input ? Redirection{STDIN_FILENO, *child.input} : Redirection{STDIN_FILENO, "/dev/null"};
  const Redirection output = is_open(child.output) ? Redirection{STDOUT_FILENO, child.output}
                                                   : Redirection{STDOUT_FILENO, "/dev/null"};
  std::vector redirections{input, output};
  if (!is_open(STDERR_FILENO)) redirections.push_back({STDERR_FILENO, "/dev/null"});
  return spawn({.command = child.command,
                .environment = child.environment,
                .redirections = redirections,
                .own_group = true,
                .blocked_signals = blocked,
                .default_signal_actions = true});
}

}  // namespace

std::string run_child(const Child& child) {
  pid_t process = 0;
  try {
    process = start(child);
  } catch (const std::system_error& problem) {
    return "could not start: " + problem.code().message();
  }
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
