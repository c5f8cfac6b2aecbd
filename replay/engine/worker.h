#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "replay/engine/channel.h"

namespace culprit {

// A running culprit-worker, and the channel to it.
class Worker {
 public:
  // `launcher` is a program and its arguments to run the command under. Throws CannotTell.
  Worker(const std::vector<std::string>& launcher, const std::vector<std::string>& command);
  Worker(const Worker&) = delete;
  ~Worker() { stop(true); }

  pid_t id() const { return id_; }
  Channel& channel() { return *channel_; }
  // Gives its wait status. A launcher whose worker is idle is let finish, so that it can report.
  int stop(bool idle);

  bool has_footprints = false;

 private:
  pid_t id_ = 0;
  bool has_launcher_;
  std::optional<Channel> channel_;
};

}  // namespace culprit
