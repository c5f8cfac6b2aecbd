#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/enum_names.h"
#include "replay/model/experiment.h"

namespace culprit {

// `operation` does not start until `after` has finished. Where `after` was issued later, this flips the pair.
struct Wait {
  OpId operation;
  OpId after;
  auto operator<=>(const Wait&) const = default;
};

enum class Order {
  // On the recorded streams, waiting for what the breadcrumbs showed finished.
  recorded,
  // One at a time, in the order of issue.
  sync,
  // One at a time, in a legal order drawn from the seed.
  seeded,
};
constexpr auto names_of(Order) { return names("recorded", "sync", "seeded"); }

// Sets bytes of memory when the operation's turn comes, before it runs.
struct Overwrite {
  OpId before;
  Span bytes;
  uint8_t value = 0;
  bool operator==(const Overwrite&) const = default;
};

// Puts the warps of these launches to sleep, each for its own time, when they touch shared memory.
struct Jitter {
  std::vector<OpId> launches;
  uint64_t nanoseconds = 0;
  // Only at these offsets into the kernel's code; everywhere if there are none.
  std::vector<uint64_t> offsets;
  bool operator==(const Jitter&) const = default;
};

// How memory behaves, apart from what the program does to it.
struct MemorySetup {
  // What memory holds before anything writes it.
  uint8_t fill = 0;
  // What shared memory holds when a launch begins. Without it, that is whatever earlier kernels left.
  std::optional<uint8_t> shared_fill;
  bool unmap_freed = false;
  // At each checkpoint, device memory becomes what it was in the recording.
  bool restore_checkpoints = false;
  // Readbacks count this byte as zero, so that a fill that is only copied about changes nothing.
  uint8_t ignored_byte = 0;
  bool operator==(const MemorySetup&) const = default;
};

// What a pass does that the program did not. They last to its end, unlike the change of an experiment.
struct Changes {
  std::vector<std::string> inject;
  std::vector<Overwrite> overwrites;
  // Copies that send what their host source held later, not what it held when they were queued.
  std::vector<OpId> late_sources;
  Jitter jitter;
  // Where the trace has a readback's bytes, its source gets them too, so that what the host decided fits
  // again.
  bool restore_readbacks = false;
  bool operator==(const Changes&) const = default;
};

// Asks which instructions of a launch make an access of this sort.
struct Query {
  enum class Sought { bytes, wild_address, misaligned_address };
  OpId launch;
  Sought sought{};
  std::vector<Span> bytes;
  bool operator==(const Query&) const = default;
};
constexpr auto names_of(Query::Sought) { return names("bytes", "wild-address", "misaligned-address"); }

// What a pass is for. Each gives its fault and its readbacks, and all but the first give more.
namespace task {

struct Replay {
  bool operator==(const Replay&) const = default;
};

// Measures what each kernel touches.
struct Measure {
  // Only the bytes that it touches with an access which is neither atomic nor volatile.
  bool plain_only = false;
  // If there are any, only these chained launches, marked as probe::around_wait says. Sorted.
  std::vector<OpId> around_waits;
  bool operator==(const Measure&) const = default;
};

// Finds out which launches jump into memory that nothing leads them to. It needs the footprints.
struct Provenance {
  bool operator==(const Provenance&) const = default;
};

// Ends the pass when the operation's turn comes, and gives what these ranges then hold.
struct Peek {
  OpId before;
  std::vector<Range> ranges;
  bool operator==(const Peek&) const = default;
};

// Ends the pass after the last launch that is asked about.
using Locate = std::vector<Query>;

// These need the order of issue, and no other change.
using Experiments = std::vector<Experiment>;

}  // namespace task

// What the control needs in order to pass, where the order of issue is the one that goes wrong.
struct ControlSetup {
  std::vector<Wait> waits;
  uint8_t fill = 0;
  bool operator==(const ControlSetup&) const = default;
};

// One pass through one trace. docs/plans.md describes its file.
struct Plan {
  TraceId trace;
  Order order = Order::recorded;
  uint64_t seed = 0;
  // After this many pieces of work, a seeded order goes on in the order of issue.
  std::optional<uint64_t> seeded_steps;
  std::vector<Wait> waits;
  MemorySetup memory;
  Changes changes;
  std::variant<task::Replay, task::Measure, task::Provenance, task::Peek, task::Locate, task::Experiments>
      task;
  ControlSetup control;

  // Null if it has another task.
  template <class Task>
  const Task* as() const {
    return std::get_if<Task>(&task);
  }
  template <class Task>
  bool is() const {
    return as<Task>() != nullptr;
  }
  bool needs_footprints() const { return is<task::Provenance>() || is<task::Experiments>(); }
  bool is_instrumented() const {
    return is<task::Measure>() || is<task::Locate>() || needs_footprints() ||
           !changes.jitter.launches.empty();
  }
  bool operator==(const Plan&) const = default;
};

// It takes from the other plan only what an experiment goes with.
Plan plan_for_experiments(const Plan& like, task::Experiments experiments, uint8_t fill);

// The same experiment with its one change taken out.
Plan control_of(const Plan& plan);

std::string to_json(const Plan& plan);

// These throw BadInput, naming the key at fault.
Plan parse_plan(std::string_view json);
Plan read_plan(const std::filesystem::path& path);

}  // namespace culprit
