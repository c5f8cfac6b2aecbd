#pragma once

#include <vector>

#include "capture_format/ids.h"

// What culprit reads from machine code. NVIDIA does not document the encoding: these are the bits that nvcc
// emits for sm_75 to sm_120.

namespace culprit {

// Whether the instructions, of Hopper or later, copy through tensor maps or in bulk. The patches do not see
// that.
bool has_bulk_copies(Bytes instructions);

// Whether they make writes visible to the host, as __threadfence_system() and a system-wide release do.
bool has_system_fence(Bytes instructions);

// Whether they use the value that an atomic on global memory returns, as a hash table or a work list does.
// What they write may then come in another order in each run.
bool has_ordering_atomics(Bytes instructions);

// A load or store of global memory that is volatile, or atomic with the scope of the GPU or more.
struct StrongAccess {
  uint64_t offset = 0;
  // __ldcg compiles to the same instruction.
  bool may_be_plain = false;
};
std::vector<StrongAccess> strong_accesses_in(Bytes instructions, uint32_t compute_capability);

// The offsets of the instructions that cp.async becomes.
struct AsyncCopies {
  std::vector<uint64_t> whole;
  std::vector<uint64_t> with_zero_fill;
};
AsyncCopies async_copies_in(Bytes instructions);

}  // namespace culprit
