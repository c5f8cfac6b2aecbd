#pragma once

#include <set>

#include "capture_format/memory/span_map.h"
#include "replay/analysis/suspects.h"

namespace culprit {

// What a byte's value may owe to something other than the program's input.
struct Taint {
  // Nothing has written it since it was allocated, or it is a copy of such a byte.
  bool unwritten = false;
  // A kernel that read unwritten bytes wrote it.
  bool from_unwritten = false;
  // It flows from atomics or from traffic between blocks.
  bool may_vary = false;
  // It is pinned, and only the host can have written it, which the trace does not show.
  bool unrecorded = false;

  void add(const Taint& other);
  bool operator==(const Taint&) const = default;
};

// Follows taint through kernels and copies, in the order of issue.
class DataFlow {
 public:
  DataFlow(const Model& model, const Footprints& footprints, SuspectList& suspects)
      : model_(model), footprints_(footprints), suspects_(suspects) {}

  // `trespassed` are the bytes that it has no right to, and that so need no second suspect.
  void add(const Operation& operation, const SpanMap<bool>& trespassed);

  // Of the bytes that a copy brought to the host.
  Taint of_readback(const Readback& readback) const;
  // The launches whose input, or whose own atomics, may make them do other things in each run.
  const std::set<OpId>& varying_launches() const { return varying_launches_; }
  // The first kernel that read what the host had written to pinned memory.
  OpId first_unrecorded_read() const { return first_unrecorded_read_; }

 private:
  void launch(const Operation& operation, const SpanMap<bool>& trespassed);
  void change_owner(const Operation& operation, const Block& block);
  void transfer(const Operation& copy, uint32_t index);
  void set(const Span& span, const Taint& taint);
  void write(const Operation& writer, const Span& span, const Taint& taint);
  void return_to_host(Tick now);

  const Model& model_;
  const Footprints& footprints_;
  SuspectList& suspects_;
  // Clean bytes have no entry.
  SpanMap<Taint> taints_;
  std::map<std::pair<OpId, uint32_t>, Taint> readbacks_;
  // Pinned bytes that the GPU wrote, by when the host learns that and may write them again.
  std::multimap<Tick, Span> lent_to_gpu_;
  std::set<OpId> varying_launches_;
  OpId first_unrecorded_read_;
};

}  // namespace culprit
