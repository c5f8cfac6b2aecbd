#pragma once

#include "capture_format/memory/span_map.h"
#include "replay/model/footprints.h"

namespace culprit {

// The bytes that one operation touches, ready to be laid against many others'.
class Touched {
 public:
  explicit Touched(std::span<const Access> accesses);

  // Calls visit(bytes, own kind, other's kind) wherever the accesses share bytes with these.
  void for_each_shared(std::span<const Access> accesses, const auto& visit) const {
    for (const Access& access : accesses) {
      for (const AccessKind kind : all_values<AccessKind>()) {
        by_kind_.at(static_cast<size_t>(kind)).for_each(access.span, [&](const Span& common, bool) {
          visit(common, kind, access.kind);
        });
      }
    }
  }

 private:
  std::array<SpanMap<bool>, names_of(AccessKind{}).size()> by_kind_;
};

inline Touched::Touched(std::span<const Access> accesses) {
  for (const Access& access : accesses)
    by_kind_.at(static_cast<size_t>(access.kind)).assign(access.span, true);
}

}  // namespace culprit
