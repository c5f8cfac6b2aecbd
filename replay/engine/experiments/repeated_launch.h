#pragma once

#include <functional>

#include "replay/engine/experiments/delta.h"
#include "replay/model/footprints.h"

namespace culprit {

// Queues the operation that the pass has come to.
using Work = std::function<void(const Sleep&)>;

// A changed run took far longer than the plain one. Only the end of the process stops it.
struct Hung : std::exception {};

// How long a changed run may take, given how long a plain one did.
std::chrono::nanoseconds time_limit_for(std::chrono::nanoseconds plain);

// What a launch wrote under a change.
struct ChangedOutput {
  // The bytes that differ from the plain run's, with their changed values.
  Delta bytes;
  // Bytes of the input that it overwrote, though its footprint does not show that.
  Delta overwritten;
  // It differs, but not beyond what plain runs do among themselves.
  bool is_noise = false;
  bool too_large = false;
};

// Runs one launch again and again from the same state.
class RepeatedLaunch {
 public:
  // `lab` must be watching all that the launch may write, and all the input that it will be given. Two plain
  // runs are made here.
  RepeatedLaunch(Lab& lab, const Footprint& footprint, const Work& work);

  // What to make of output that differs, but not beyond the launch's noise.
  struct NoiseRule {
    // The input is poison, which would stand out from rounding.
    bool ignores_rounding = false;
    bool fetches = false;
  };
  // Runs it with other values in some of the bytes that it reads.
  ChangedOutput given(const Delta& input, NoiseRule rule);

  // Tries sleeps until one changes the output, and gives that one. `output` may be null, which spares
  // fetching it.
  std::optional<Sleep> jittered(std::span<const uint64_t> offsets, ChangedOutput* output);

  // The same sleep again, against the noise of plain runs.
  probe::WordCounts jittered_again(const Sleep& sleep);

  // Leaves memory as the plain run did.
  void finish() { lab_.step(probe::OutputStep::restore_plain); }

  // Whether the GPU's last work was a changed run, to which a fault is then due.
  bool is_changed_run() const { return is_changed_run_; }

 private:
  void run_plainly(bool on_idle_gpu);
  void run_changed(const Sleep& sleep);
  Comparison run_given(const Delta& input, ChangedOutput& output);
  Comparison run_jittered(const Sleep& sleep);
  void sample_noise();
  void fetch(const Comparison& comparison, ChangedOutput& output);

  Lab& lab_;
  const Footprint& footprint_;
  const Work& work_;
  std::chrono::nanoseconds time_limit_{};
  bool has_noise_samples_ = false;
  bool is_changed_run_ = false;
};

}  // namespace culprit
