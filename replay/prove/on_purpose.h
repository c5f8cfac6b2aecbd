#pragma once

#include "replay/probe/strong_accesses.h"
#include "replay/prove/control.h"

namespace culprit {

// Tells a race that a program has on purpose, such as on a progress counter: both sides touch the contested
// bytes only with volatile or atomic accesses.
class OnPurpose {
 public:
  OnPurpose(const Bench& bench, const Plan& control, const Footprints& footprints)
      : bench_(bench),
        model_(bench.model),
        control_(control),
        footprints_(footprints),
        instructions_(bench.model) {}

  // It may take one more instrumented replay, for all pairs together.
  bool covers(OpId first, OpId second);

 private:
  bool may_be_strong(OpId operation, std::span<const Access> contested) const;
  bool is_poll(const Operation& copy, OpId launch) const;
  bool touches_plainly(OpId launch, std::span<const Access> contested);

  const Bench& bench_;
  const Model& model_;
  const Plan& control_;
  const Footprints& footprints_;
  StrongInstructions instructions_;
  std::optional<Footprints> plain_;
};

}  // namespace culprit
