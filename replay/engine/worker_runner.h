#pragma once

#include <sys/types.h>

#include "replay/engine/channel.h"
#include "replay/engine/outcome.h"

namespace culprit {

// Runs plans in a worker process, because a fault kills a process's CUDA state. A worker is reused until it
// faults, passes the time limit, or has run a kernel that allocates from the device heap.
class WorkerRunner : public Runner {
 public:
  struct Options {
    std::filesystem::path worker;
    std::filesystem::path trace;
    // For one plan.
    std::chrono::duration<double> time_limit;
    // For all of them; after it, `run` throws OutOfTime.
    Deadline deadline = Deadline::max();
    // A program and its arguments to run the worker under.
    std::vector<std::string> launcher;
  };

  explicit WorkerRunner(Options options) : options_(std::move(options)) {}
  WorkerRunner(const WorkerRunner&) = delete;
  ~WorkerRunner() override { rest(); }

  Outcome run(const Plan& plan) override;
  // Ends the worker; the next plan starts another.
  void rest() { stop(true); }

 private:
  void start();
  // Gives the worker's wait status. A launcher whose worker is idle is let finish, so that it can report.
  int stop(bool idle);
  Outcome run_once(const Plan& plan);
  Reply ask(const Plan& plan);

  Options options_;
  pid_t worker_ = 0;
  bool instrumented_ = false;
  // Once it has failed, the Sanitizer API is not tried again.
  std::string why_unpatched_;
  // As the first plan that probed gave them.
  std::string footprints_;
  bool worker_has_footprints_ = false;
  std::optional<Channel> channel_;
};

}  // namespace culprit
