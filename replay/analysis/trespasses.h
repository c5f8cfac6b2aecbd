#pragma once

#include "capture_format/memory/span_map.h"
#include "replay/analysis/suspects.h"

namespace culprit {

// Collects accesses to bytes that are not the operation's own, and finds for each such write the first
// rightful reader of what it has spoilt.
class Trespasses {
 public:
  explicit Trespasses(const Model& model) : model_(model) {}

  // Takes operations in the order of issue: first their trespasses, and then all their accesses.
  void add(Suspect suspect);
  void follow(const Operation& operation, std::span<const Access> accesses);

  // Those of the trespasses that have been added since.
  const SpanMap<bool>& current_bytes() const { return current_; }

  void move_to(SuspectList& suspects) &&;

 private:
  void find_victim(const Operation& operation, const Access& access);

  const Model& model_;
  std::vector<Suspect> all_;
  // Those from here on are the current operation's, and these are their bytes.
  size_t first_current_ = 0;
  SpanMap<bool> current_;
  // For each byte, the first trespass to write it since its owner did.
  SpanMap<size_t> spoilt_;
};

}  // namespace culprit
