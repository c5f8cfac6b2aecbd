#pragma once

#include <optional>
#include <variant>

#include "verdict/effect.h"

// The three ways in which a suspect ends, each with its grounds. The report puts them into words.

namespace culprit {

// How often a plan and its control are run before anything is said of them.
constexpr int repeats = 5;

// What a whole replay showed: a fatal error, or else a readback that changed.
struct Symptom {
  Result error;
  OpId readback;
};

namespace proof {

// The failing order again, with the waits that the finding asks for.
struct FixTest {
  int failures = 0;
  bool with_other_fixes = false;
};

struct Flip {
  // In the order of issue.
  OpId first;
  OpId second;
  Symptom symptom;
  bool poisoned = false;
  // It is the order of issue that goes wrong, and the flip that passes.
  bool mends = false;
  std::optional<FixTest> fix_test;
};
struct LaterBytes {
  Symptom symptom;
};
struct Fill {
  uint8_t value = 0;
  Symptom symptom;
};
struct Jitter {
  uint64_t nanoseconds = 0;
  Symptom symptom;
};
struct Probe {
  // None where the footprints were measured by an earlier command.
  int sightings = 0;
  // What the control meets, and where, if that is another operation.
  Result fault;
  OpId fault_elsewhere;
};
struct Local {
  Effect effect;
  int runs = repeats;
  bool poisoned = false;
};
struct InEveryOrder {};
struct AsRecorded {};
struct Repeated {
  Symptom symptom;
  int runs = 0;
  int controls = 0;
};
// The conflict or the read is there, and --strict asks for no more.
struct Strict {};
// It was seen to happen, and the finding's own facts say how.
struct Observed {};

}  // namespace proof

using Proved =
    std::variant<proof::Observed, proof::Flip, proof::LaterBytes, proof::Fill, proof::Jitter, proof::Probe,
                 proof::Local, proof::InEveryOrder, proof::AsRecorded, proof::Repeated, proof::Strict>;

struct Refuted {
  enum class By {
    // `effect` is the furthest that any instance got.
    experiment,
    // `signal` raises a flag for the host between the two, which has no other use than to order them.
    flag,
    only_atomics,
    // Both sides are volatile or atomic.
    on_purpose,
    // The unwritten bytes only fill out words, and poison there shows neither in the launch's noisy output
    // nor in a whole replay.
    partial_words,
    // The access stays in bounds once the results that the host had read are as it read them.
    recorded_readbacks,
  };
  By by{};
  Effect effect;
  OpId signal;
};

struct Undecided {
  enum class Why {
    // `effect` neither died out nor proved anything.
    experiment,
    out_of_time,
    no_replay,
    // The program faults first, whatever is tried.
    behind_fault,
    // Another suspect's fix mends it too, or another's symptom would show in its place.
    behind_finding,
    // The other order shows `symptom` or `effect`, but `signal` writes pinned memory that the host may have
    // polled.
    may_poll,
    maybe_atomics,
    // The replay had left the program's path, and the operation's input may differ from the program's.
    off_path,
    sometimes,
    // It writes a block that may already be another's, which no experiment stands in for.
    writes_unowned,
    racecheck_silent,
    no_racecheck,
    // The same lines ran in several tests, and were proved wrong in another one.
    proved_in_other_test,
  };
  Why why{};
  Effect effect;
  std::optional<Symptom> symptom;
  OpId signal;
};

// Undecided comes first, so that nothing is refuted by default.
using Resolution = std::variant<Undecided, Refuted, Proved>;

}  // namespace culprit
