#include "tools/live/subprocess.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <format>

#include "capture_format/error.h"

namespace culprit {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(std::format("{}={}", name, value));
  return entries;
}

int wait_passing_signals(pid_t child, const sigset_t& signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int received = sigwaitinfo(&signals, &info);
    // The terminal has sent its Ctrl-C to the child already.
    if (received > 0 && received != SIGCHLD && info.si_code != SI_KERNEL) kill(child, received);
  }
  return status;
}

}  // namespace

ExitStatus run_command(const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2})
    sigaddset(&signals, number);
  sigset_t original;
  sigprocmask(SIG_BLOCK, &signals, &original);
  // If it were ignored, the child's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::vector<std::string> arguments = command;
  std::vector<std::string> environment = environment_with(variables);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), nullptr, &attributes,
                                 pointers_to(arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);

  const int status = error == 0 ? wait_passing_signals(child, signals) : 0;
  sigprocmask(SIG_SETMASK, &original, nullptr);
  if (error != 0) throw BadInput(std::format("cannot run {}: {}", command.front(), std::strerror(error)));
  return WIFSIGNALED(status) ? ExitStatus{128 + WTERMSIG(status), WTERMSIG(status)}
                             : ExitStatus{WEXITSTATUS(status)};
}

int exit_like(ExitStatus status) {
  if (status.signal != 0) {
    // culprit's own core would replace the program's.
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(status.signal, SIG_DFL);
    std::raise(status.signal);
  }
  return status.code;
}

}  // namespace culprit
