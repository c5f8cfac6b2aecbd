#include "live/subprocess.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <format>
#include <system_error>

#include "base/error.h"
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

std::vector<Redirection> redirections_for(const Redirections& files) {
  std::vector<Redirection> all;
  for (int stream = 0; const std::filesystem::path* file : {&files.input, &files.output, &files.errors}) {
    if (!file->empty()) all.push_back({stream, *file});
    ++stream;
  }
  if (files.output_to_errors) all.push_back({STDOUT_FILENO, STDERR_FILENO});
  return all;
}

ExitStatus wait_for(pid_t child, const ProcessTree& tree, const sigset_t& signals, const StopPolicy& policy) {
  using Clock = std::chrono::steady_clock;
  const auto started = Clock::now();
  auto last_busy = started;
  std::optional<ExitStatus> ended;
  while (true) {
    const bool busy = !ended || policy.still_busy();
    int status = 0;
    for (pid_t reaped = 0; (reaped = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (reaped == child) ended = status_of(status);
    }
    const auto now = Clock::now();
    if (busy) last_busy = now;
    const bool out_of_time = policy.timeout && now - started >= *policy.timeout;
    // A command that ended in time has not hung, merely because the time runs out during the grace.
    const bool grace_is_over = now - last_busy >= policy.grace || (out_of_time && !policy.still_busy());
    if (ended && (tree.empty() || (!policy.after && grace_is_over))) return *ended;
    if (out_of_time) {
      tree.end();
      return {.code = exit_code_of_timeout, .timed_out = true};
    }
    policy.on_tick();

    siginfo_t info{};
    const timespec tick{0, 50'000'000};
    const int received = sigtimedwait(&signals, &info, &tick);
    if ((received == SIGINT && policy.on_interrupt) ||
        (policy.after && Clock::now() - started >= *policy.after)) {
      tree.end();
      ExitStatus result = ended.value_or(ExitStatus{});
      result.stopped = true;
      return result;
    }
    if (received <= 0 || received == SIGCHLD) continue;
    if (policy.on_interrupt && (received == SIGTERM || received == SIGHUP)) {
      tree.end();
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

  const ProcessTree tree;
  pid_t child = 0;
  try {
    child = spawn({.command = command,
                   .environment = environment_with(variables),
                   .redirections = redirections_for(files),
                   .blocked_signals = original});
  } catch (const std::system_error& problem) {
    sigprocmask(SIG_SETMASK, &original, nullptr);
    throw BadInput(std::format("cannot run {}: {}", command.front(), problem.code().message()));
  }
  const ExitStatus status = wait_for(child, tree, signals, policy);
  sigprocmask(SIG_SETMASK, &original, nullptr);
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
