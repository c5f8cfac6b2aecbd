#pragma once

#include "base/enum_names.h"
#include "capture_format/memory/span.h"

namespace culprit {

enum class AccessKind : uint8_t {
  // Of bytes that the same launch had not written yet.
  read,
  write,
  // Likewise only of bytes that the launch had not written.
  atomic,
  // Where the probe is blind, guessed from the arguments. Never evidence by themselves.
  assumed_read,
  assumed_write,
};

constexpr auto names_of(AccessKind) { return names("reads", "writes", "updates", "may read", "may write"); }

inline bool is_assumed(AccessKind kind) { return kind >= AccessKind::assumed_read; }
inline bool reads(AccessKind kind) { return kind != AccessKind::write && kind != AccessKind::assumed_write; }
inline bool writes(AccessKind kind) { return kind != AccessKind::read && kind != AccessKind::assumed_read; }

// Two reads never conflict, and neither do two atomic updates.
inline bool conflict(AccessKind one, AccessKind other) {
  return (writes(one) || writes(other)) && !(one == AccessKind::atomic && other == AccessKind::atomic);
}

struct Access {
  Span span;
  AccessKind kind{};
  bool operator==(const Access&) const = default;
};

}  // namespace culprit
