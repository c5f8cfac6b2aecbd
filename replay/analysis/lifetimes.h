#pragma once

#include "capture_format/memory/span_map.h"
#include "replay/analysis/suspects.h"

namespace culprit {

// Finds accesses that are outside live memory, or not ordered between their allocation and its free.
class LifetimeFinder {
 public:
  LifetimeFinder(const Model& model, SuspectList& suspects);

  // Takes operations in the order of issue. Gives whether this one has left live memory.
  bool add(const Operation& operation, std::span<const Access> accesses);

 private:
  void use(const Operation& operation, const Access& access, const Allocation& allocation);
  void free(const Operation& operation, const Free& free);
  bool find_stray(const Operation& operation, std::span<const Access> accesses);
  Suspect classify_stray(const Operation& operation, std::span<const Access> accesses, AccessKind kind,
                         std::vector<Span> bytes) const;

  struct Use {
    OpId operation;
    Access access;
  };

  const Model& model_;
  const Tenants& allocations_;
  SuspectList& suspects_;
  // The bytes of mapped pages that no live allocation or variable holds.
  SpanMap<bool> dead_;
  // For each allocation whose free does not wait, each stream's last use.
  std::unordered_map<OpId, std::map<StreamId, Use>> last_uses_;
};

}  // namespace culprit
