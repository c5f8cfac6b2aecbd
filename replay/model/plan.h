#pragma once

#include <filesystem>
#include <optional>
#include <string>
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

// Ends the run when the operation's turn comes, and gives what these ranges then hold.
struct Peek {
  OpId before;
  std::vector<Range> ranges;
  bool operator==(const Peek&) const = default;
};

// One pass through one trace. docs/plans.md describes its file.
struct Plan {
  TraceId trace;
  Order order = Order::recorded;
  uint64_t seed = 0;
  // After this many pieces of work, a seeded order goes on in the order of issue.
  std::optional<uint64_t> seeded_steps;
  std::vector<Wait> waits;
  std::vector<std::string> inject;
  // What memory holds before anything writes it.
  uint8_t fill = 0;
  bool unmap_freed = false;
  std::vector<Overwrite> overwrites;
  // Copies that send what their host source held later, not what it held when they were queued.
  std::vector<OpId> late_sources;
  Jitter jitter;
  // Readbacks count this byte as zero, so that a fill that is only copied about changes nothing.
  uint8_t ignored_byte = 0;
  // Measures what each kernel touches.
  bool probe = false;
  Peek peek;
  // Where the trace has a readback's bytes, its source gets them too, so that what the host decided fits
  // again.
  bool restore_readbacks = false;
  std::vector<Experiment> experiments;

  // What the control needs to pass, where the order of issue is the one that goes wrong.
  std::vector<Wait> control_waits;
  uint8_t control_fill = 0;

  bool is_instrumented() const { return probe || !jitter.launches.empty() || !experiments.empty(); }
  bool operator==(const Plan&) const = default;
};

// The same experiment with its one change taken out.
Plan control_of(const Plan& plan);

std::string to_json(const Plan& plan);

// These throw BadInput, naming the key at fault.
Plan parse_plan(std::string_view json);
Plan read_plan(const std::filesystem::path& path);

}  // namespace culprit
