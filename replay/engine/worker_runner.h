#pragma once

#include <sys/types.h>

#include "replay/engine/channel.h"
#include "replay/engine/outcome.h"

namespace culprit {

// Runs plans in a worker process, because a fault kills a process's CUDA state. A worker is reused until it
// faults or passes the time limit.
class WorkerRunner : public Runner {
 public:
  struct Options {
    std::filesystem::path worker;
    std::filesystem::path trace;
    std::chrono::duration<double> time_limit;
  };

  explicit WorkerRunner(Options options) : options_(std::move(options)) {}
  WorkerRunner(const WorkerRunner&) = delete;
  ~WorkerRunner() override { stop(); }

  Outcome run(const Plan& plan) override;

 private:
  void start();
  // Gives the worker's wait status.
  int stop();
  Reply ask(const Plan& plan);

  Options options_;
  pid_t worker_ = 0;
  std::optional<Channel> channel_;
};

}  // namespace culprit
