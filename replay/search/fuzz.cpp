#include "replay/search/fuzz.h"

#include "capture_format/units.h"
#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "replay/model/schedule.h"
#include "replay/search/excuses.h"
#include "replay/search/plan_store.h"
#include "replay/search/shrink.h"
#include "replay/search/symptom.h"

namespace culprit {
namespace {

class Fuzzer {
 public:
  Fuzzer(const Bench& bench, Report& report)
      : bench_(bench), model_(bench.model), trace_(model_.trace()), report_(report), control_(bench) {}

  void run(const FuzzOptions& options) {
    report_.readbacks = control_.tally(control_.outcome());
    report_.runs = 0;
    if (control_.outcome().fault && control_.is_faithful()) {
      report_fault_in_any_order();
      return;
    }
    for (uint64_t index = 0; index < options.runs && report_.findings.empty(); ++index) {
      bench_.progress(std::format("order {} of {}", index + 1, options.runs));
      report_.runs = index + 1;
      while (try_order(options.seed + index)) {
      }
    }
    report_.checked =
        std::format("{} changed nothing", counted(*report_.runs, "legal order", "legal orders"));
    if (!report_.findings.empty()) return;
    if (!control_.is_faithful())
      report_.doubts.push_back(control_.divergence(control_.outcome()) +
                               ", and no order tried matched the recording");
    if (timeouts_ != 0)
      report_.doubts.push_back(counted(timeouts_, "order", "orders") + " did not finish in time");
    if (erratic_ != 0)
      report_.doubts.push_back(counted(erratic_, "order", "orders") +
                               " changed the outcome once, but not reliably");
  }

 private:
  void report_fault_in_any_order() {
    Finding finding = symptom_of(model_, control_.outcome(), nullptr);
    finding.facts.push_back(
        {"proof", std::format("{} in {} of {} replays, one operation at a time in the order of issue",
                              error_name(finding.error), repeats, repeats)});
    attach_plan(finding, trace_, control_.plan());
    report_.findings.push_back(std::move(finding));
  }

  // Where the control is not like the recording, only an order that is can be evidence.
  bool shows(const Outcome& outcome) const {
    if (control_.is_faithful()) return control_.differs(outcome);
    return model_.recorded_fault() ? outcome.fault == model_.recorded_fault()
                                   : control_.matches_recording(outcome);
  }

  // True if a pair was set aside, so that the same seed may now show another.
  bool try_order(uint64_t seed) {
    Plan plan = control_.plan();
    plan.order = Order::seeded;
    plan.seed = seed;
    plan.waits = assumed_;
    const Outcome outcome = bench_.runner.run(plan);
    if (outcome.timed_out) ++timeouts_;
    if (!shows(outcome)) return false;

    const auto test = [&](const Outcome& other) { return shows(other); };
    const auto flip = shrink(bench_, plan, outcome, test);
    bench_.progress("confirming");
    if (!flip || count_runs(bench_, flip->plan, test, 1) < repeats) {
      ++erratic_;
      return false;
    }
    if (set_aside(*flip)) return assume_ordered(*flip);
    if (control_.is_faithful() || model_.recorded_fault()) {
      report_race(*flip, plan);
    } else {
      report_race_in_issue_order(*flip);
    }
    return false;
  }

  bool set_aside(const Flip& flip) {
    // The program itself ran the pair the other way round, so nothing in it orders them.
    if (!control_.is_faithful()) return false;
    const std::string pair =
        std::format("{} before {} gives {}", mention(trace_, flip.second), mention(trace_, flip.first),
                    symptom_words(flip.outcome, control_.first_difference(flip.outcome)));
    if (const OpId signal = possible_signal(model_, flip.first, flip.second)) {
      report_.notes.push_back(
          std::format("{}, but the host may order them by polling the pinned memory that {} writes", pair,
                      mention(trace_, signal)));
      return true;
    }
    if (!flip.outcome.fault && trace_[flip.first].is<Launch>() && trace_[flip.second].is<Launch>()) {
      report_.doubts.push_back(pair + "; that is a race unless both kernels update that memory atomically");
      return true;
    }
    return false;
  }

  bool assume_ordered(const Flip& flip) {
    std::vector<Wait> waits = waits_between_sites(model_, flip.first, flip.second);
    waits.insert(waits.end(), assumed_.begin(), assumed_.end());
    if (!schedule(model_, {.waits = waits})) return false;
    assumed_ = std::move(waits);
    return true;
  }

  Finding race(OpId first, OpId second, const Outcome& failure, const std::string& symptom) const {
    return {.kind = FindingKind::race,
            .summary =
                std::format("nothing makes {} wait for {}, and running it first gives {}",
                            short_name(trace_, trace_[second]), short_name(trace_, trace_[first]), symptom),
            .error = failure.fault,
            .reproduced = true,
            .operations = {{Role::first, first}, {Role::second, second}}};
  }

  void report_race(const Flip& flip, Plan mended) {
    const std::string symptom = symptom_words(flip.outcome, control_.first_difference(flip.outcome));
    Finding finding = race(flip.first, flip.second, flip.outcome, symptom);
    finding.facts.push_back(
        {"proof", std::format("#{} before #{}: {} in {} of {} replays; in the order of issue: 0 of {}",
                              flip.second, flip.first, symptom, repeats, repeats, repeats)});

    bench_.progress("testing the fix");
    std::ranges::copy(waits_between_sites(model_, flip.first, flip.second), std::back_inserter(mended.waits));
    finding.fix = std::format("make stream {} wait for an event recorded after #{} in stream {}",
                              trace_[flip.second].stream, flip.first, trace_[flip.first].stream);
    if (schedule(model_, mended)) {
      const int still = count_runs(bench_, mended, [&](const Outcome& outcome) { return shows(outcome); });
      finding.fix += std::format(" (with that wait: {} of {}{})", still, repeats,
                                 still == 0 ? "" : ", so more is missing");
    }
    attach_plan(finding, trace_, flip.plan);
    report_.findings.push_back(std::move(finding));
  }

  // The program passed only because the operation issued later happened to run first.
  void report_race_in_issue_order(const Flip& flip) {
    if (flip.plan.order != Order::sync) {
      ++erratic_;
      return;
    }
    const std::string symptom = symptom_words(control_.outcome(), control_.first_difference(flip.outcome));
    Finding finding = race(flip.second, flip.first, control_.outcome(), symptom);
    finding.facts.push_back(
        {"proof", std::format("#{} before #{}, as issued: {} in {} of {} replays; the other way round, as in "
                              "the recording: 0 of {}",
                              flip.first, flip.second, symptom, repeats, repeats, repeats)});
    finding.fix = std::format("issue #{} before #{}, and make stream {} wait for an event recorded after it",
                              flip.second, flip.first, trace_[flip.first].stream);
    Plan failing = control_.plan();
    failing.control_waits = flip.plan.waits;
    attach_plan(finding, trace_, failing);
    report_.findings.push_back(std::move(finding));
  }

  const Bench& bench_;
  const Model& model_;
  const Trace& trace_;
  Report& report_;
  Control control_;
  // Orders the pairs that were set aside.
  std::vector<Wait> assumed_;
  uint64_t timeouts_ = 0;
  uint64_t erratic_ = 0;
};

}  // namespace

Report fuzz(const Bench& bench, const FuzzOptions& options) {
  Report report = begin_report(bench.model);
  if (bench.model.has_work()) Fuzzer(bench, report).run(options);
  return report;
}

}  // namespace culprit
