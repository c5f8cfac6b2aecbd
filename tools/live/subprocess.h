#pragma once

#include <map>
#include <string>
#include <vector>

namespace culprit {

struct ExitStatus {
  int code = 0;
  // What killed it, if anything did.
  int signal = 0;
};

// Runs the user's command with these variables added, on culprit's own terminal, and passes on the signals
// that ask it to stop. Throws BadInput if it cannot start.
ExitStatus run_command(const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables);

// Dies of the same signal, so that the caller sees what it would have seen; else gives the exit code.
int exit_like(ExitStatus status);

}  // namespace culprit
