#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "capture_format/ids.h"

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

// One experiment on one trace. docs/plans.md describes its file.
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
  // What the control needs to match the recording, where the order of issue is the one that goes wrong.
  std::vector<Wait> control_waits;

  bool operator==(const Plan&) const = default;
};

std::string to_json(const Plan& plan);

// These throw BadInput, naming the key at fault.
Plan parse_plan(std::string_view json);
Plan read_plan(const std::filesystem::path& path);

}  // namespace culprit
