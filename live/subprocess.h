#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace culprit {

struct ExitStatus {
  int code = 0;
  // What killed it, if anything did.
  int signal = 0;
  // culprit ended it, as it was asked to.
  bool stopped = false;
  bool timed_out = false;

  // "exited with 3", "died (Aborted)".
  std::string text() const;
};

// For a command that may not end by itself.
struct StopPolicy {
  // Ctrl-C ends the command and all that it started, and culprit goes on.
  bool on_interrupt = false;
  // So does the end of this time. Until then culprit also waits for what the command leaves running.
  std::optional<std::chrono::nanoseconds> after;
  // A command that is still running by now has hung, and is ended likewise.
  std::optional<std::chrono::duration<double>> timeout;
  // How long what the command leaves running gets to end by itself, or to become busy.
  std::chrono::nanoseconds grace{};
  // Whether it has left something running that is worth waiting for. The grace then starts again.
  std::function<bool()> still_busy = [] { return false; };
  // Called many times a second during the wait.
  std::function<void()> on_tick = [] {};
};

// Files for a command's standard streams. Where there is none, it has culprit's own.
struct Redirections {
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path errors;
  // For when culprit's own output must be all JSON.
  bool output_to_errors = false;
};

// Runs the user's command with these variables added, and passes on the signals
// that ask it to stop. Throws BadInput if it cannot start.
ExitStatus run_command(const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables, const StopPolicy& policy,
                       const Redirections& files = {});

// Dies of the same signal, so that the caller sees what it would have seen; else gives the exit code.
int exit_like(ExitStatus status);

}  // namespace culprit
