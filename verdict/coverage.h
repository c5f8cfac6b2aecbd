#pragma once

#include <set>

#include "verdict/finding.h"

namespace culprit {

// A class of check.
enum class CheckClass { races, lifetimes, bounds, unwritten, kernel_races, host_accesses };
constexpr auto names_of(CheckClass) {
  return names("races", "lifetimes", "bounds", "unwritten", "kernel-races", "host-accesses");
}

using Checks = std::set<CheckClass>;

// All that this release has.
Checks available_checks();
// "races,bounds", or "all". Throws BadInput.
Checks parse_checks(std::string_view list);

// Nothing for a symptom, which any class may explain.
std::optional<CheckClass> class_of(FindingKind kind);

// A part of the program that a class which did run could not see into.
struct BlindSpot {
  enum class Kind {
    before_snapshot,
    outside_only,
    pool,
    unknown_pool,
    private_pool,
    hidden_accesses,
    chained_launches,
    global_memory_races,
    races_among_atomics,
    launches_not_jittered,
    skipped,
    sent_unwritten,
    past_checkpoints,
  };
  Kind kind{};
  uint64_t count = 0;
  OpId first;
  // Of an unknown pool, or the glob of --skip.
  std::string_view name;
};
constexpr auto names_of(BlindSpot::Kind) {
  return names("before-snapshot", "outside-only", "pool", "unknown-pool", "private-pool", "hidden-accesses",
               "chained-launches", "global-memory-races", "races-among-atomics", "launches-not-jittered",
               "skipped", "sent-unwritten", "past-checkpoints");
}

// Whether it can hide a whole bug of this class, such that a fix cannot be told from a miss.
bool hides(BlindSpot::Kind kind, CheckClass check);

class Coverage {
 public:
  // The first two are in rising order of trust.
  enum class State { could_not_run, checked, left_out, not_in_release };

  // Each wanted class counts as one that could not run, until it is marked.
  explicit Coverage(const Checks& wanted);

  State operator[](CheckClass check) const { return states_.at(static_cast<size_t>(check)); }
  bool wants(CheckClass check) const { return (*this)[check] <= State::checked; }
  // Does nothing for a class that is not wanted.
  void mark_checked(CheckClass check);
  std::vector<CheckClass> those(State state) const;

  std::vector<BlindSpot> blind_spots;
  // Why the Sanitizer API could not be used; empty if it could.
  std::string without_sanitizer;

 private:
  std::array<State, names_of(CheckClass{}).size()> states_{};
};
constexpr auto names_of(Coverage::State) {
  return names("could-not-run", "checked", "left-out", "not-in-release");
}

}  // namespace culprit
