// The two ends of a handover, for samples that order them by one rule each. A tool that lacks the rule
// runs the consumer first, gets a fault, and accuses a correct program.
#pragma once

#include "lookup.cuh"

__global__ void stall() { sample::spin(1); }

namespace sample {

// The stall keeps luck from doing the ordering: a sample that relied on no real rule would fail.
inline void produce(const Lookup& lookup, cudaStream_t stream) {
  stall<<<1, 1, 0, stream>>>();
  build_index<<<blocks, threads, 0, stream>>>(lookup.index);
}

inline void consume(const Lookup& lookup, cudaStream_t stream) {
  gather<<<blocks, threads, 0, stream>>>(lookup.index, lookup.values, lookup.found);
}

inline bool consume_and_check(const Lookup& lookup, cudaStream_t stream) {
  consume(lookup, stream);
  return lookup.is_right(stream);
}

}  // namespace sample
