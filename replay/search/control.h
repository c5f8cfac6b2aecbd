#pragma once

#include "replay/search/bench.h"

namespace culprit {

// A report that already says what of the trace cannot be replayed.
Report begin_report(const Model& model);

// Whether the run ended as the recording did, with every readback that it reached equal.
bool is_exactly_as_recorded(const Model& model, const Outcome& outcome);

// The trace replayed one operation at a time in the order of issue, several times. Every other run is judged
// against this one, and only on readbacks that it reproduces reliably.
class Control {
 public:
  // Throws CannotTell if the control times out, or faults only sometimes.
  explicit Control(const Bench& bench, std::vector<Wait> waits = {});

  const Plan& plan() const { return plan_; }
  const Outcome& outcome() const { return outcome_; }

  // A timeout proves nothing, and differs from nothing.
  bool differs(const Outcome& outcome) const {
    return !outcome.timed_out && (outcome.fault != outcome_.fault || first_difference(outcome));
  }
  // The first stable readback that the run has otherwise than the control.
  const Readback* first_difference(const Outcome& outcome) const;

  bool matches_recording(const Outcome& outcome) const;
  bool is_faithful() const { return matches_recording(outcome_); }
  // Where the run first departs from the recording, in words.
  std::string divergence(const Outcome& outcome) const;

  ReadbackTally tally(const Outcome& outcome) const;

 private:
  void mark_unstable(const Outcome& other);
  const Readback* first_unlike_recording(const Outcome& outcome) const;

  const Model& model_;
  Plan plan_;
  Outcome outcome_;
  std::vector<bool> unstable_;
};

}  // namespace culprit
