#pragma once

#include <set>
#include <tuple>

#include "capture_format/operation.h"

namespace culprit {

// Picks out the first launch of each of the first few shapes in a series. A race within a kernel tends to
// depend on the launch's shape, and trying every launch would take too long.
class FirstShapes {
 public:
  // Whether this launch is one of those. If so, its shape counts as taken.
  bool take(const Launch& launch) {
    return taken_.size() < most && taken_.emplace(launch.grid, launch.block, launch.shared_bytes).second;
  }

 private:
  static constexpr size_t most = 3;
  std::set<std::tuple<Dimensions, Dimensions, uint32_t>> taken_;
};

}  // namespace culprit
