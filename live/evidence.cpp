#include "live/evidence.h"

#include <algorithm>
#include <cmath>

namespace culprit {
namespace {

double log_choose(uint64_t all, uint64_t chosen) {
  const auto log_factorial = [](uint64_t number) { return std::lgamma(static_cast<double>(number) + 1); };
  return log_factorial(all) - log_factorial(chosen) - log_factorial(all - chosen);
}

}  // namespace

bool is_clearly_higher(Rate changed, Rate control) {
  const uint64_t failures = changed.failed + control.failed;
  double chance = 0;
  for (uint64_t among_changed = changed.failed; among_changed <= std::min(failures, changed.runs);
       ++among_changed) {
    chance += std::exp(log_choose(changed.runs, among_changed) +
                       log_choose(control.runs, failures - among_changed) -
                       log_choose(changed.runs + control.runs, failures));
  }
  return chance < 0.01;
}

std::vector<std::string> fewest_that_fail(const std::vector<std::string>& all,
                                          const std::function<bool(const std::vector<std::string>&)>& fails) {
  std::vector<std::string> needed;
  // Those that are needed fail together with all from `first` on.
  for (size_t first = 0; first < all.size() && (needed.empty() || !fails(needed)); ++first) {
    for (size_t too_late = all.size(); first + 1 < too_late;) {
      const size_t middle = (first + too_late) / 2;
      std::vector<std::string> tried = needed;
      tried.insert(tried.end(), all.begin() + static_cast<ptrdiff_t>(middle), all.end());
      (fails(tried) ? first : too_late) = middle;
    }
    needed.push_back(all[first]);
  }
  return needed;
}

}  // namespace culprit
