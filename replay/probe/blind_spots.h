#pragma once

#include <set>

#include "replay/model/model.h"

namespace culprit {

// What a launch may touch where the patches do not show it.
class BlindSpots {
 public:
  explicit BlindSpots(const Model& model);

  bool hides_accesses(KernelId kernel) const { return with_bulk_copies_.contains(kernel); }

  // For each pointer among the arguments, tensor maps included: its block, or else all from there to the next
  // block or the end of its allocation. The ranges are disjoint.
  std::vector<Range> ranges_of(const Operation& launch) const;

 private:
  const Model& model_;
  std::set<KernelId> with_bulk_copies_;
};

}  // namespace culprit
