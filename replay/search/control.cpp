#include "replay/search/control.h"

#include "capture_format/error.h"
#include "diagnose/describe.h"

namespace culprit {
namespace {

constexpr uint8_t other_fill = 0xa5;

bool both_reached_and_differ(const std::optional<Hash>& one, const std::optional<Hash>& other) {
  return one && other && *one != *other;
}

}  // namespace

Report begin_report(const Model& model) {
  Report report{.operations = model.trace().operations.size()};
  if (const auto& cut = model.cut()) {
    report.doubts.push_back(
        std::format("only what precedes #{} was checked: {}", cut->operation, cut->reason));
  }
  if (!model.has_work()) report.doubts.emplace_back("no GPU work that can be replayed was recorded");
  return report;
}

bool is_exactly_as_recorded(const Model& model, const Outcome& outcome) {
  if (outcome.timed_out || outcome.fault != model.recorded_fault()) return false;
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    if (both_reached_and_differ(outcome.readbacks[index], model.readbacks()[index].recorded)) return false;
  }
  return true;
}

Control::Control(const Bench& bench, std::vector<Wait> waits)
    : model_(bench.model), plan_(model_.plain_plan()), unstable_(model_.readbacks().size()) {
  plan_.order = Order::sync;
  plan_.waits = std::move(waits);
  for (int run = 1; run <= repeats; ++run) {
    bench.progress(std::format("control {} of {}", run, repeats));
    const Outcome outcome = bench.runner.run(plan_);
    if (outcome.timed_out)
      throw CannotTell(
          "the control did not finish in time; its kernels may wait for each other, or --timeout may be too "
          "short");
    if (run == 1) outcome_ = outcome;
    if (outcome.fault != outcome_.fault) {
      throw CannotTell(
          std::format("the control met {} in some runs only, so no order can be judged against it",
                      error_name(outcome.fault ? outcome.fault : outcome_.fault)));
    }
    mark_unstable(outcome);
  }
  if (first_unlike_recording(outcome_) == nullptr) return;
  // Bytes that nothing wrote held something else in the recording.
  Plan refilled = plan_;
  refilled.fill = other_fill;
  mark_unstable(bench.runner.run(refilled));
}

void Control::mark_unstable(const Outcome& other) {
  for (size_t index = 0; index < other.readbacks.size(); ++index) {
    if (both_reached_and_differ(other.readbacks[index], outcome_.readbacks[index])) unstable_[index] = true;
  }
}

const Readback* Control::first_difference(const Outcome& outcome) const {
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    if (!unstable_[index] && both_reached_and_differ(outcome.readbacks[index], outcome_.readbacks[index]))
      return &model_.readbacks()[index];
  }
  return nullptr;
}

const Readback* Control::first_unlike_recording(const Outcome& outcome) const {
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    const Readback& readback = model_.readbacks()[index];
    if (!unstable_[index] && both_reached_and_differ(outcome.readbacks[index], readback.recorded))
      return &readback;
  }
  return nullptr;
}

bool Control::matches_recording(const Outcome& outcome) const {
  return !outcome.timed_out && outcome.fault == model_.recorded_fault() &&
         first_unlike_recording(outcome) == nullptr;
}

std::string Control::divergence(const Outcome& outcome) const {
  const Trace& trace = model_.trace();
  if (const Readback* readback = first_unlike_recording(outcome)) {
    return std::format("the replay is not faithful: {} first read back other bytes than were recorded",
                       mention(trace, readback->copy));
  }
  if (!outcome.fault)
    return std::format("the recorded {} did not happen again", error_name(model_.recorded_fault()));
  const std::string where = outcome.running.empty() ? "it" : mention(trace, outcome.running.front());
  return std::format("the replay is not faithful: {} met {}, which the program did not", where,
                     error_name(outcome.fault));
}

ReadbackTally Control::tally(const Outcome& outcome) const {
  ReadbackTally tally;
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    if (!outcome.readbacks[index]) continue;
    if (unstable_[index]) {
      ++tally.unstable;
    } else {
      ++(outcome.readbacks[index] == model_.readbacks()[index].recorded ? tally.same : tally.differ);
    }
  }
  return tally;
}

}  // namespace culprit
