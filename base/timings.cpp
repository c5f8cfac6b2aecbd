#include "base/timings.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace culprit {
namespace {

struct Clock {
  std::vector<PhaseTotal> totals{{"other"}};
  size_t current = 0;
  std::chrono::steady_clock::time_point since = std::chrono::steady_clock::now();

  // Gives the phase that was current.
  size_t switch_to(size_t next) {
    const auto now = std::chrono::steady_clock::now();
    totals[current].time += now - std::exchange(since, now);
    return std::exchange(current, next);
  }
};

Clock& the_clock() {
  static Clock clock;
  return clock;
}

size_t index_of_phase(std::string_view name) {
  std::vector<PhaseTotal>& totals = the_clock().totals;
  const auto index = static_cast<size_t>(std::ranges::find(totals, name, &PhaseTotal::name) - totals.begin());
  if (index == totals.size()) totals.push_back({std::string(name)});
  return index;
}

}  // namespace

Phase::Phase(std::string_view name) : outer_(the_clock().switch_to(index_of_phase(name))) {
  debug_log("phase: {}", name);
}

Phase::~Phase() { the_clock().switch_to(outer_); }

void count_replay() { ++the_clock().totals[the_clock().current].replays; }

std::vector<PhaseTotal> phase_totals() {
  Clock& clock = the_clock();
  clock.switch_to(clock.current);
  std::vector<PhaseTotal> totals = clock.totals;
  std::ranges::rotate(totals, totals.begin() + 1);
  return totals;
}

}  // namespace culprit
