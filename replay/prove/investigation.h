#pragma once

#include "replay/prove/control.h"
#include "replay/prove/on_purpose.h"
#include "replay/prove/signals.h"

namespace culprit {

// A plan that changed the outcome every time, while its control did not.
struct Proof {
  Plan plan;
  // Of whichever side goes wrong.
  Symptom symptom;
  // It is the control that faults, and the plan that passes.
  bool mends = false;
  // The outcome of the side that goes wrong.
  Outcome failing;
};

// What the searches of one command share: the control, the rules of evidence, and what is settled so far.
class Investigation {
 public:
  Investigation(const Bench& bench, Ledger& ledger);

  const Bench& bench() const { return bench_; }
  const Model& model() const { return bench_.model; }
  Ledger& ledger() { return ledger_; }
  Control& control() { return control_; }
  // What may order the pair with no CUDA call.
  Signal signal_between(OpId first, OpId second);
  // Whether both touch the bytes that they share only with volatile or atomic accesses.
  bool race_on_purpose(OpId first, OpId second);

  // The control, with the waits that order every pair already reported or set aside. Experiments start from
  // it, so that each bug shows once.
  Plan base() const;
  // False, with nothing added, if they contradict the program or each other.
  bool settle(const std::vector<Wait>& waits);

  Outcome run(const Plan& plan);
  // Whether the plan's outcome is evidence against the program.
  bool shows(const Plan& plan, const Outcome& outcome, Trust trust = Trust::deterministic);
  // The same, and also against a control that is run now.
  bool still_shows(const Plan& plan, const Outcome& outcome, Trust trust = Trust::deterministic);
  // Repeats a plan whose first outcome showed. Where a readback showed it, the control runs in between.
  std::optional<Proof> confirm(const Plan& plan, const Outcome& first, Trust trust = Trust::deterministic);
  // Nothing, too, if the plan's waits cannot be met.
  std::optional<Proof> prove(const Plan& plan, Trust trust = Trust::deterministic);

  // Enters a finding, and saves the plan that shows it.
  void add(Entry entry, const Proof& proof, const Proved& proved);
  // Enters a suspect that is no finding.
  void leave(const Suspect& suspect, uint64_t count, const Resolution& resolution);
  // Has `finish` try the latest finding's fix: the proof's plan with the settled waits in place of its own,
  // and this stream as late as those allow.
  void test_fix_later(const Proof& proof, StreamId delayed, size_t own_waits);

  // Tests the fixes, and says why a ledger with no finding is not clean.
  void finish();
  void note_erratic() { ++erratic_; }

  // Says that a finding accounts for this run's fault.
  void explain(Result fault, const std::vector<OpId>& running);
  bool explains_recorded_fault() const { return explains_recorded_fault_; }
  bool explains_control_fault() const { return explains_control_fault_; }

 private:
  struct FixTest {
    size_t entry = 0;
    Plan plan;
    size_t own_waits = 0;
  };

  const Outcome& reference_for(const Plan& plan);

  const Bench& bench_;
  Ledger& ledger_;
  Control control_;
  std::optional<Signals> signals_;
  std::optional<OnPurpose> on_purpose_;
  std::vector<Wait> settled_;
  std::vector<FixTest> fix_tests_;
  // The latest control of a plan that needs its own.
  std::optional<std::pair<Plan, Outcome>> own_control_;
  uint64_t timeouts_ = 0;
  uint64_t erratic_ = 0;
  bool explains_recorded_fault_ = false;
  bool explains_control_fault_ = false;
};

}  // namespace culprit
