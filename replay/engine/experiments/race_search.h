#pragma once

#include "replay/engine/experiments/repeated_launch.h"
#include "replay/model/kernel_manners.h"
#include "replay/probe/warps.h"
#include "verdict/effect.h"

namespace culprit {

// Looks for a race within one launch. It needs a witness, which is two threads that are at their accesses at
// once; and an effect, which is output that follows their order.
class RaceSearch {
 public:
  // `lab` must be watching all that the launch may write. The witness goes into `effect` as soon as it is
  // known.
  RaceSearch(Lab& lab, Warps& warps, const KernelManners& manners, const Work& work, Effect& effect)
      : lab_(lab), warps_(warps), manners_(manners), work_(work), effect_(effect) {}

  // Runs the launch once. Gives whether it had any conflict, or one was known; memory is then as before the
  // run.
  bool survey(const std::optional<Conflict>& known);

  // Gives how the search ends; or nothing, if the two orders give other output. Leaves memory as before the
  // launch.
  std::optional<Reach> try_conflicts();
  // Once memory holds the output of a plain run: the bytes in which one of the orders differs from that.
  ChangedOutput changed_output();

  // Whether the GPU's last work held threads back, to which a fault is then due.
  bool is_holding() const { return is_holding_; }

 private:
  void choose(const Survey& survey);
  std::vector<Conflict> find_witnesses();
  void queue_held(const Conflict& conflict, probe::Lead lead);
  bool have_all_met();
  bool has_effect(const Conflict& conflict);
  void keep_both_outputs(const Comparison& comparison);

  Lab& lab_;
  Warps& warps_;
  const KernelManners& manners_;
  const Work& work_;
  Effect& effect_;
  std::vector<Conflict> conflicts_;
  std::chrono::nanoseconds survey_time_{};
  // What the launch itself took of that.
  uint32_t microseconds_ = 0;
  bool is_holding_ = false;
  // Each order's bytes, where the two differ.
  std::array<ChangedOutput, 2> outputs_;
};

}  // namespace culprit
