#pragma once

#include "replay/prove/bench.h"

namespace culprit {

// Two unordered operations, where running `second` first changes the outcome.
struct Flip {
  OpId first;
  OpId second;
  // The simplest plan found that shows it, and what that plan gave.
  Plan plan;
  Outcome outcome;
};

// Takes a seeded plan whose outcome satisfies `shows`, where the same plan in the order of issue does not,
// and narrows the difference to one pair. Nothing if the outcome does not follow the order reliably.
std::optional<Flip> shrink(const Bench& bench, const Plan& seeded, const Outcome& outcome,
                           const std::function<bool(const Outcome&)>& shows);

}  // namespace culprit
