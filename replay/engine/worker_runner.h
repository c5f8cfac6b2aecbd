#pragma once

#include <sys/types.h>
#include <map>

#include "replay/engine/outcome.h"
#include "replay/engine/worker.h"

namespace culprit {

// Runs plans in a worker process, because a fault kills a process's CUDA state. A worker is reused until it
// faults, passes the time limit, or has run a kernel that allocates from the device heap.
class WorkerRunner : public Runner {
 public:
  struct Options {
    std::filesystem::path worker;
    std::filesystem::path trace;
    GpuId gpu;
    // For one plan.
    std::chrono::duration<double> time_limit;
    // For all of them; after it, `run` throws OutOfTime.
    Deadline deadline = Deadline::max();
    // A program and its arguments to run the worker under.
    std::vector<std::string> launcher;
    // Whether a plain and an instrumented worker may both hold the trace's memory. A start takes seconds.
    bool keeps_both = false;
  };

  explicit WorkerRunner(Options options) : options_(std::move(options)) {}

  Outcome run(const Plan& plan) override;
  void expect_instrumented_plans() override;
  // Ends workers, so that another process has room for the trace's memory.
  void make_room();

 private:
  std::optional<Worker>& slot(bool instrumented) { return instrumented ? instrumented_ : plain_; }
  Worker& started(bool instrumented);
  Outcome run_once(const Plan& plan);
  Reply ask(const Plan& plan);

  Options options_;
  std::optional<Worker> plain_;
  std::optional<Worker> instrumented_;
  // Once it has failed, the Sanitizer API is not tried again.
  std::string why_unpatched_;
  // As the first plan that measured gave them, by whether it restored checkpoints.
  std::map<bool, std::string> footprints_;
};

}  // namespace culprit
