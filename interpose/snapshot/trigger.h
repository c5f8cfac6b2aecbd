#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/enum_names.h"

namespace culprit {

// A moment in a program's run.
struct Trigger {
  enum class Kind { operations, time, kernel, range, profiler };
  Kind kind{};
  uint64_t operations = 0;
  std::chrono::nanoseconds time{};
  std::string glob;

  // "op:5000", "time:30s", "kernel:gather*", "range:step 7" or "profiler". Throws BadInput.
  static Trigger parse(std::string_view text);

  bool is_an_amount() const { return kind <= Kind::time; }
  // For an amount: whether so many operations and so much time are enough.
  bool is_reached(uint64_t done, std::chrono::nanoseconds passed) const;
  // Takes a thread's open NVTX ranges, as one line.
  bool is_inside(std::string_view ranges) const;
};
constexpr auto names_of(Trigger::Kind) { return names("op", "time", "kernel", "range", "profiler"); }

struct WindowSettings {
  std::optional<Trigger> start;
  std::optional<Trigger> stop;
  bool rolling = false;
  std::optional<Trigger> snapshot_every;
  std::chrono::nanoseconds max_pause = std::chrono::seconds(30);

  bool rolls() const { return rolling || snapshot_every; }
  bool any() const { return start || stop || rolls(); }
};

}  // namespace culprit
