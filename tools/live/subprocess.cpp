#include "tools/live/subprocess.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <format>

#include "capture_format/error.h"
#include "tools/live/process_tree.h"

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

ExitStatus status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? ExitStatus{128 + WTERMSIG(wait_status), WTERMSIG(wait_status)}
                                  : ExitStatus{WEXITSTATUS(wait_status)};
}

ExitStatus wait_for(pid_t child, const sigset_t& signals, const StopPolicy& policy) {
  const auto started = std::chrono::steady_clock::now();
  std::optional<ExitStatus> ended;
  while (true) {
    int status = 0;
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, &status, WNOHANG)) > 0) {
      if (reaped == child) ended = status_of(status);
    }
    const bool none_left = reaped < 0;
    if (ended && (none_left || (!policy.after && !policy.still_busy()))) return *ended;

    siginfo_t info{};
    const timespec tick{0, 50'000'000};
    const int received = sigtimedwait(&signals, &info, &tick);
    if ((received == SIGINT && policy.on_interrupt) ||
        (policy.after && std::chrono::steady_clock::now() - started >= *policy.after)) {
      end_descendants();
      ExitStatus result = ended.value_or(ExitStatus{});
      result.stopped = true;
      return result;
    }
    if (received <= 0 || received == SIGCHLD) continue;
    if (policy.on_interrupt && (received == SIGTERM || received == SIGHUP)) {
      end_descendants();
      exit_like({.signal = received});
    }
    // The terminal has sent its own signals to the child already.
    if (!ended && info.si_code != SI_KERNEL) kill(child, received);
  }
}

}  // namespace

ExitStatus run_command(const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables, const StopPolicy& policy) {
  if (policy.on_interrupt) adopt_orphans();
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    sigaddset(&signals, number);
  }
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

  const ExitStatus status = error == 0 ? wait_for(child, signals, policy) : ExitStatus{};
  sigprocmask(SIG_SETMASK, &original, nullptr);
  if (error != 0) throw BadInput(std::format("cannot run {}: {}", command.front(), std::strerror(error)));
  return status;
}

int exit_like(ExitStatus status) {
  if (status.signal != 0) {
    // culprit's own core would replace the program's.
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(status.signal, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::raise(status.signal);
  }
  return status.code;
}

}  // namespace culprit
