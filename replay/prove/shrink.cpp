#include "replay/prove/shrink.h"

#include <algorithm>
#include <set>

#include "replay/model/schedule.h"

namespace culprit {
namespace {

// What a new worker costs after a fault, roughly.
constexpr double restart_seconds = 0.5;

class Shrinker {
 public:
  Shrinker(const Bench& bench, const Plan& seeded, const Outcome& outcome,
           const std::function<bool(const Outcome&)>& shows)
      : bench_(bench),
        seeded_(seeded),
        shows_(shows),
        best_{.plan = seeded, .outcome = outcome},
        stride_(outcome.fault && outcome.seconds * 16 < restart_seconds ? 16 : 2) {}

  std::optional<Flip> finish() && {
    // Follow the seeded order for more and more steps, and the order of issue after them. The step that
    // tips the outcome runs one operation ahead of some others.
    const std::vector<OpId> order = order_of(seeded_);
    const std::vector<uint64_t> jumps = steps_that_jump(order);
    if (jumps.empty()) return std::nullopt;
    const uint64_t step =
        jumps[least_that_shows(jumps.size(), [&](size_t count) { return following(jumps[count - 1] + 1); }) -
              1];
    best_.second = order[step];

    // Move that operation ahead of those, one by one from the nearest, until the outcome tips again.
    const std::vector<OpId> before = order_of(following(step));
    const std::vector<OpId> passed(before.begin() + static_cast<ptrdiff_t>(step),
                                   std::ranges::find(before, best_.second));
    if (passed.empty()) return std::nullopt;
    const size_t count = least_that_shows(
        passed.size(), [&](size_t nearest) { return held_back(step, std::span(passed).last(nearest)); });
    best_.first = passed[passed.size() - count];
    if (bench_.model.precedence().ordered(best_.first, best_.second)) return std::nullopt;

    Plan pair_alone = seeded_;
    pair_alone.order = Order::sync;
    pair_alone.seed = 0;
    pair_alone.waits.push_back({best_.first, best_.second});
    try_plan(pair_alone);
    return std::move(best_);
  }

 private:
  std::vector<OpId> order_of(const Plan& plan) const {
    return work_order(bench_.model, schedule(bench_.model, plan).value());
  }

  Plan following(uint64_t steps) const {
    Plan plan = seeded_;
    plan.seeded_steps = steps;
    return plan;
  }

  Plan held_back(uint64_t steps, std::span<const OpId> operations) const {
    Plan plan = following(steps);
    std::set<StreamId> held;
    for (const OpId id : operations) {
      if (held.insert(bench_.model.trace()[id].stream).second) plan.waits.push_back({id, best_.second});
    }
    return plan;
  }

  // The steps at which the seeded order departs from what the order of issue would do next.
  std::vector<uint64_t> steps_that_jump(const std::vector<OpId>& order) const {
    const std::vector<OpId> issue_order = order_of(following(0));
    PerOperation<bool> ran(bench_.model.operations().size());
    auto due = issue_order.begin();
    std::vector<uint64_t> jumps;
    for (uint64_t step = 0; step < order.size(); ++step) {
      while (ran[*due]) ++due;
      if (order[step] != *due) jumps.push_back(step);
      ran[order[step]] = true;
    }
    return jumps;
  }

  // A count whose plan shows the change while the one below does not. Zero does not, and `most` does.
  // Where a fault costs far more than a run that passes, it creeps up from the side that passes.
  size_t least_that_shows(size_t most, const std::function<Plan(size_t)>& plan_for) {
    size_t passing = 0;
    while (most - passing > 1) {
      const size_t trial = passing + std::max<size_t>(1, (most - passing) / stride_);
      (try_plan(plan_for(trial)) ? most : passing) = trial;
    }
    return most;
  }

  bool try_plan(const Plan& plan) {
    if (!schedule(bench_.model, plan)) return false;
    bench_.progress(std::format("narrowing the order that failed, trial {}", ++trials_));
    Outcome outcome = bench_.runner.run(plan);
    if (!shows_(outcome)) return false;
    best_.plan = plan;
    best_.outcome = std::move(outcome);
    return true;
  }

  const Bench& bench_;
  const Plan& seeded_;
  const std::function<bool(const Outcome&)>& shows_;
  Flip best_;
  size_t stride_;
  int trials_ = 0;
};

}  // namespace

std::optional<Flip> shrink(const Bench& bench, const Plan& seeded, const Outcome& outcome,
                           const std::function<bool(const Outcome&)>& shows) {
  return Shrinker(bench, seeded, outcome, shows).finish();
}

}  // namespace culprit
