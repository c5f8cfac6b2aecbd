#pragma once

#include <chrono>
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
};

// For a command that may not end by itself.
struct StopPolicy {
  // Ctrl-C ends the command and all that it started, and culprit goes on.
  bool on_interrupt = false;
  // So does the end of this time. Until then culprit also waits for what the command leaves running.
  std::optional<std::chrono::nanoseconds> after;
  // Whether the command has left something running that is worth waiting for.
  std::function<bool()> still_busy = [] { return false; };
};

// Runs the user's command with these variables added, on culprit's own terminal, and passes on the signals
// that ask it to stop. Throws BadInput if it cannot start.
ExitStatus run_command(const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables, const StopPolicy& policy);

// Dies of the same signal, so that the caller sees what it would have seen; else gives the exit code.
int exit_like(ExitStatus status);

}  // namespace culprit
