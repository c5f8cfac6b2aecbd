#pragma once

#include "capture_format/cubin.h"
#include "capture_format/instructions.h"
#include "verdict/conflict.h"

namespace culprit {

// What a kernel's machine code makes of a conflict within it, should the two accesses prove unordered.
enum class Severity {
  // An atomic of a block's scope against another block. That is wrong whatever comes of it.
  narrow_scope,
  race,
  // A load of the GPU's scope against an atomic: a poll, or else __ldcg.
  maybe_on_purpose,
  // Equal stores, or a plain load against a converging atomic. It is a race that no order makes harmful.
  benign,
  // Both are volatile or atomic, or one lies in another function, of which nothing is known.
  on_purpose,
};

class KernelManners {
 public:
  // `functions` are the kernel and all that it may call. With none, every load and store counts as plain.
  KernelManners(std::span<const CubinFunction> functions, uint32_t compute_capability);

  Severity severity_of(const Conflict& conflict) const;
  // Holding threads back then changes the output of a correct kernel too.
  bool shows_order_of_atomics() const { return shows_order_of_atomics_; }
  bool awaits_async_copies_by_barrier() const { return awaits_by_barrier_; }

 private:
  Bytes code_;
  uint32_t compute_capability_;
  std::vector<StrongAccess> strong_;
  bool shows_order_of_atomics_ = false;
  bool awaits_by_barrier_ = false;
};

}  // namespace culprit
