#pragma once

#include "replay/prove/control.h"

namespace culprit {

// A plan that changed the outcome every time, while its control did not.
struct Proof {
  Plan plan;
  // The error of whichever side faults, and the symptom in words.
  Result error;
  std::string symptom;
  // It is the control that faults, and the plan that passes.
  bool mends = false;
  // The outcome of the side that goes wrong.
  Outcome failing;

  // "`change`: a different readback at #9 in 5 of 5 replays; `control`: 0 of 5".
  Fact fact(std::string_view change, std::string_view control = "in the order of issue") const;
};

// What the searches of one command share: the control, the rules of evidence, and what is settled so far.
class Investigation {
 public:
  Investigation(const Bench& bench, Report& report);

  const Bench& bench() const { return bench_; }
  const Model& model() const { return bench_.model; }
  Report& report() { return report_; }
  Control& control() { return control_; }

  // The control, with the waits that order every pair already reported or set aside. Experiments start from
  // it, so that each bug shows once.
  Plan base() const;
  // False, with nothing added, if they contradict the program or each other.
  bool settle(const std::vector<Wait>& waits);

  Outcome run(const Plan& plan);
  // Whether the plan's outcome is evidence against the program.
  bool shows(const Plan& plan, const Outcome& outcome, Trust trust = Trust::stable);
  // Repeats a plan whose first outcome showed.
  std::optional<Proof> confirm(const Plan& plan, const Outcome& first, Trust trust = Trust::stable);
  // Nothing, too, if the plan's waits cannot be met.
  std::optional<Proof> prove(const Plan& plan, Trust trust = Trust::stable);

  // Saves the plan and adds the finding.
  Finding& add(Finding finding, const Proof& proof);
  // Has `finish` try the latest finding's fix: the proof's plan with the settled waits in place of its own,
  // and this stream as late as those allow.
  void test_fix_later(const Proof& proof, StreamId delayed, size_t own_waits);

  // Tests the fixes, and says why a report with no finding is not clean.
  void finish();
  void note_erratic() { ++erratic_; }

  // Says that a finding accounts for this run's fault.
  void explain(Result fault, const std::vector<OpId>& running);
  bool explains_recorded_fault() const { return explains_recorded_fault_; }
  bool explains_control_fault() const { return explains_control_fault_; }

  // For a suspect that changes the outcome and is still no evidence. `--verify` must not call it fixed.
  void set_aside(Finding suspect, std::string why, bool is_doubt = false);

 private:
  struct FixTest {
    size_t finding = 0;
    Plan plan;
    size_t own_waits = 0;
  };

  const Outcome& reference_for(const Plan& plan);

  const Bench& bench_;
  Report& report_;
  Control control_;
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
