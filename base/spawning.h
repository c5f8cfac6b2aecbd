#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace culprit {

// Gives a new process one of its descriptors. A file is opened for reading as standard input, and otherwise
// for appending; if it is new, it is private.
struct Redirection {
  int descriptor = 0;
  std::variant<int, std::filesystem::path> to;
};

struct NewProcess {
  // A program without a slash is looked for on the PATH.
  std::vector<std::string> command;
  std::vector<std::string> environment;
  // They are made in this order.
  std::vector<Redirection> redirections;
  // Puts it out of reach of Ctrl-C, and lets one kill end it with its own children.
  bool own_group = false;
  // Without this, it blocks what the calling thread does.
  std::optional<sigset_t> blocked_signals;
  // Without this, it ignores what the caller does.
  bool default_signal_actions = false;
};

// The one way in which culprit starts a process. It is safe among threads. Throws std::system_error.
pid_t spawn(const NewProcess& process);

// For a child of culprit's own, which a user who exported the preload does not mean to record.
std::vector<std::string> environment_without_culprit();

}  // namespace culprit
