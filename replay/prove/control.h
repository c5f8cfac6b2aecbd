#pragma once

#include "replay/prove/measurement.h"

namespace culprit {

// A ledger that already says what of the trace cannot be replayed.
Ledger begin_ledger(const Model& model, SearchKind search);

// Whether the run ended as the recording did, with every readback that it reached equal.
bool is_exactly_as_recorded(const Model& model, const Outcome& outcome);

// Which readbacks count when two runs are compared.
enum class Trust {
  // Those on which the controls agreed, and into which no atomics or traffic between blocks flow.
  deterministic,
  // All on which the controls agreed.
  agreed,
};

// The trace replayed one operation at a time in the order of issue, several times. Every other run is judged
// against this one, and only on readbacks that a correct program would reproduce.
class Control {
 public:
  // Throws CannotTell if the control times out. Its plan gains the checkpoints if it needs them.
  Control(const Bench& bench, Plan plan);

  const Plan& plan() const { return plan_; }
  const Outcome& outcome() const { return outcome_; }

  // Runs it once more, and throws as the constructor does. A readback can agree in the first controls and
  // drift later, when other work has used the GPU.
  void repeat();

  // Taken at the first need, since a run that agrees with the control needs none. Throws CannotTell.
  const Measurement& measurement();
  // Null where it cannot be taken.
  const Measurement* measurement_if_possible();
  // Another measurement, under a plan of the caller's.
  Measurement measure_with(const Plan& plan) const { return measure(bench_, plan, varies_); }
  // Enters what the controls, and the measurement if one was taken, give reason to doubt or to note.
  void add_doubts(Ledger& ledger) const;

  // The first trusted readback on which two runs disagree.
  const Readback* first_difference(const Outcome& one, const Outcome& other,
                                   Trust trust = Trust::deterministic);
  // A timeout proves nothing, and differs from nothing.
  bool differ(const Outcome& one, const Outcome& other, Trust trust = Trust::deterministic);

  bool matches_recording(const Outcome& outcome);
  bool is_faithful() { return matches_recording(outcome_); }
  // Faithful, except that it may lack the recorded fault.
  bool is_sound();
  // Where the run first departs from the recording.
  Remark divergence(const Outcome& outcome);

  ReadbackTally tally(const Outcome& outcome);

 private:
  bool run_all();
  bool checkpoints_mend(Plan plan, Result fault, std::span<const OpId> running);
  void compare_with(const Outcome& repetition);
  Taint taint_of(size_t readback);
  bool may_differ_from_recording(size_t readback);
  const Readback* first_unlike_recording(const Outcome& outcome);

  const Bench& bench_;
  const Model& model_;
  Plan plan_;
  Outcome outcome_;
  std::vector<bool> varies_;
  std::optional<Measurement> measurement_;
  bool measuring_failed_ = false;
  bool has_tried_checkpoints_ = false;
  std::optional<Outcome> refilled_;
  std::optional<Remark> shared_fill_fault_;
  // One that came in some runs only. No whole replay can then be judged, though experiments still can.
  Result unsteady_fault_;
};

}  // namespace culprit
