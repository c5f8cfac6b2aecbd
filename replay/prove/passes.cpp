#include "replay/prove/passes.h"

#include <deque>

#include "base/assertion.h"

namespace culprit {
namespace {

// Halving finds one experiment among thousands within this many passes.
constexpr int most_halvings = 24;
// A plan with more would be too large to read.
constexpr size_t most_spans = 300'000;

class Passes {
 public:
  Passes(Investigation& investigation, std::span<const Experiment> experiments, uint8_t fill)
      : investigation_(investigation), experiments_(experiments), fill_(fill), effects_(experiments.size()) {
    size_t spans = most_spans;
    for (size_t index = 0; index < experiments.size(); ++index) {
      const size_t more = experiments[index].bytes.size() + 1;
      if (more > most_spans) {
        mark({index}, Reach::too_large);
        continue;
      }
      spans += more;
      if (spans > most_spans) {
        batches_.emplace_back();
        spans = more;
      }
      batches_.back().push_back(index);
    }
  }

  std::vector<Effect> finish() && {
    for (; !batches_.empty(); batches_.pop_front()) {
      Batch& batch = batches_.front();
      std::erase_if(batch,
                    [&](size_t index) { return answered_groups_.contains(experiments_[index].group); });
      if (!batch.empty()) run(batch);
    }
    return std::move(effects_);
  }

 private:
  using Batch = std::vector<size_t>;

  void run(const Batch& batch) {
    std::vector<Experiment> chosen;
    chosen.reserve(batch.size());
    for (const size_t index : batch) chosen.push_back(experiments_[index]);
    const Outcome outcome = investigation_.bench().runner.run(
        plan_for_experiments(investigation_.control().plan(), std::move(chosen), fill_));
    if (outcome.timed_out) return mark(batch, Reach::timed_out);
    ensure(outcome.effects.size() == batch.size(), "a pass gives an effect for each experiment");

    const auto ends_the_pass = [](const Effect& effect) {
      return effect.error || effect.reach == Reach::timed_out;
    };
    const bool was_cut_short = std::ranges::any_of(outcome.effects, ends_the_pass);
    const bool is_disturbed = has_left_the_control(outcome, was_cut_short);
    Batch again;
    for (size_t place = 0; const size_t index : batch) {
      const Effect& effect = outcome.effects[place++];
      if (is_harmful(effect.reach) || effect.reach == Reach::timed_out) {
        if (experiments_[index].group != 0) answered_groups_.insert(experiments_[index].group);
      } else if (is_disturbed || effect.reach == Reach::deferred ||
                 (was_cut_short && effect.reach == Reach::not_run)) {
        again.push_back(index);
        continue;
      }
      effects_[index] = effect;
    }
    again.size() < batch.size() ? batches_.push_back(std::move(again)) : halve(again);
  }

  // An experiment puts back only what it saved. If a changed run wrote elsewhere, then finding no change in
  // what was saved shows nothing, and the rest of the pass is where that comes out.
  bool has_left_the_control(const Outcome& outcome, bool was_cut_short) {
    Control& control = investigation_.control();
    const Footprints& measured = control.measurement().footprints;
    if (outcome.fault && !was_cut_short && !measured.fault) return true;
    // Another fill changes the padding in readbacks.
    return fill_ == 0 && control.first_difference(control.outcome(), outcome) != nullptr &&
           control.first_difference({.readbacks = measured.readbacks}, outcome) != nullptr;
  }

  void halve(const Batch& batch) {
    if (batch.size() == 1 || ++halvings_ > most_halvings) return mark(batch, Reach::disturbed);
    const auto middle = batch.begin() + std::ssize(batch) / 2;
    batches_.emplace_back(batch.begin(), middle);
    batches_.emplace_back(middle, batch.end());
  }

  void mark(const Batch& batch, Reach reach) {
    for (const size_t index : batch) effects_[index] = {reach, experiments_[index].at};
  }

  Investigation& investigation_;
  std::span<const Experiment> experiments_;
  uint8_t fill_;
  std::vector<Effect> effects_;
  std::deque<Batch> batches_;
  std::set<uint64_t> answered_groups_;
  int halvings_ = 0;
};

}  // namespace

std::vector<Effect> run_experiments(Investigation& investigation, std::span<const Experiment> experiments,
                                    uint8_t fill) {
  return Passes(investigation, experiments, fill).finish();
}

bool prove_locally(Investigation& investigation, Entry entry, Experiment experiment, uint8_t fill,
                   Reach least) {
  experiment.group = 0;
  const Plan plan = plan_for_experiments(investigation.control().plan(), {experiment}, fill);
  Effect effect;
  Outcome outcome;
  for (int run = 0; run < repeats; ++run) {
    investigation.bench().progress("confirming");
    outcome = investigation.run(plan);
    if (outcome.timed_out || outcome.effects.at(0).reach < least) return false;
    if (run == 0 || outcome.effects[0].reach < effect.reach) effect = outcome.effects[0];
  }
  investigation.add(std::move(entry), {.plan = plan, .symptom = {effect.error}, .failing = outcome},
                    proof::Local{.effect = effect, .poisoned = experiment.poison != 0});
  return true;
}

}  // namespace culprit
