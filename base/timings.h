#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Where a command's time goes, for --timings. Only the command's main thread may use these.

namespace culprit {

struct PhaseTotal {
  std::string name;
  std::chrono::duration<double> time{};
  uint64_t replays = 0;
};

// While it lives, time and replays count towards this name, and not towards the phase around it.
class Phase {
 public:
  explicit Phase(std::string_view name);
  Phase(const Phase&) = delete;
  ~Phase();

 private:
  size_t outer_;
};

void count_replay();

// In the order of their first start. The last, "other", has what no phase covered since the first began.
std::vector<PhaseTotal> phase_totals();

}  // namespace culprit
