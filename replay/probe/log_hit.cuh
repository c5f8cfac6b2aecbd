// Reporting a watched access to the host, for the patches.
#pragma once

#include "replay/probe/shadow_slots.cuh"

namespace culprit::probe {

__device__ __forceinline__ void write_hit(volatile Hit& hit, uint64_t pc, uint64_t address, uint32_t query,
                                          Plane plane) {
  hit.pc = pc;
  hit.address = address;
  hit.query = query;
  hit.plane = plane;
  hit.block[0] = blockIdx.x;
  hit.block[1] = blockIdx.y;
  hit.block[2] = blockIdx.z;
  hit.thread[0] = threadIdx.x;
  hit.thread[1] = threadIdx.y;
  hit.thread[2] = threadIdx.z;
  __threadfence_system();
  hit.is_whole = 1;
  __threadfence_system();
}

// The first thread to come with this hash writes the hit, and then sets the lowest bit of its key. The others
// wait for that, since their access may fault and end the kernel.
__device__ __forceinline__ void log_hit(const WatchList& list, uint64_t hash, uint64_t pc, uint64_t address,
                                        uint32_t query, Plane plane) {
  constexpr uint32_t most_tries = 32;
  constexpr uint32_t most_naps = 2000;
  const Word written = hash | 3;
  const Word claimed = written - 1;
  for (uint32_t tried = 0; tried < most_tries; ++tried) {
    const auto slot = static_cast<uint32_t>(((hash >> 32) + tried) % hit_slots);
    Word& key = list.keys[slot];
    Word seen = fresh(key);
    if (seen == written) return;
    if (seen == 0) seen = atomicCAS(&key, 0, claimed);
    if (seen == 0) {
      write_hit(list.hits[slot], pc, address, query, plane);
      atomicExch(&key, written);
    } else if ((seen | 1) != written) {
      continue;
    }
    for (uint32_t naps = 0; naps < most_naps && fresh(key) != written; ++naps) __nanosleep(1000);
    return;
  }
}

}  // namespace culprit::probe
