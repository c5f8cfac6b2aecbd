#include "live/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <format>

#include "base/error.h"
#include "base/log.h"
#include "base/spawning.h"
#include "live/process_tree.h"

namespace culprit {
namespace {

// As timeout(1) has it.
constexpr int exit_code_of_timeout = 124;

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
    if (policy.timeout && std::chrono::steady_clock::now() - started >= *policy.timeout) {
      end_descendants();
      return {.code = exit_code_of_timeout, .timed_out = true};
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

std::string ExitStatus::text() const {
  if (timed_out) return "did not end in time";
  return signal != 0 ? std::format("died ({})", strsignal(signal)) : std::format("exited with {}", code);
}

ExitStatus run_command(const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables, const StopPolicy& policy,
                       const Redirections& files) {
  if (policy.on_interrupt || policy.timeout) adopt_orphans();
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
  const std::vector<std::string> environment = environment_with(variables);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; const std::filesystem::path* file : {&files.input, &files.output, &files.errors}) {
    const int flags = stream == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_APPEND;
    if (!file->empty()) posix_spawn_file_actions_addopen(&actions, stream, file->c_str(), flags, 0600);
    ++stream;
  }
  if (files.output_to_errors) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, &attributes,
                                 c_strings(command).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);

  if (error == 0) debug_log("started {} as process {}", command.front(), child);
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
