#pragma once

#include "capture_format/ids.h"

// What a kernel's machine code says of its atomics. The patches are told none of it.

namespace culprit {

struct AtomicTraits {
  // A minimum, maximum, and, or, or compare-and-swap. Converging algorithms load such a word plainly on
  // purpose.
  bool converges = false;
  // It is atomic only among the threads of one block.
  bool has_block_scope = false;
};
// Of the atomic at that offset.
AtomicTraits traits_of_atomic(Bytes instructions, uint64_t offset, uint32_t compute_capability);

// Whether the order of its atomics may show in its output, in global or shared memory: it uses what one
// returns, exchanges, or adds floats.
bool shows_order_of_atomics(Bytes instructions);

// Whether an mbarrier tells when its cp.async have landed, so that the issuing thread's wait need not.
bool awaits_async_copies_by_barrier(Bytes instructions);

}  // namespace culprit
