// Setting bits of the shadow, for the patches and for the probe's own kernels.
#pragma once

#include "replay/probe/probe_state.h"

namespace culprit::probe {

template <class Value>
__device__ __forceinline__ Value fresh(const Value& value) {
  return *static_cast<const volatile Value*>(&value);
}

__device__ __forceinline__ void observe(State& state, Observed what) {
  if ((fresh(state.launch.observed) & what) == 0) atomicOr(&state.launch.observed, what);
}

// Takes a slot for the line's page if it has none. Zero, which is in no slot, if all are taken.
__device__ __forceinline__ uint64_t line_in_slot(State& state, uint64_t line) {
  const auto page = static_cast<uint32_t>(line / page_lines);
  uint32_t slot = page % state.slot_count;
  for (uint32_t tried = 0; tried < state.slot_count; ++tried) {
    uint32_t owner = fresh(state.slot_pages[slot]);
    if (owner == 0) owner = atomicCAS(&state.slot_pages[slot], 0, page + 1);
    if (owner == 0 || owner == page + 1) {
      return (uint64_t{slot} * slot_blocks + 1) * block_lines + line % page_lines;
    }
    if ((fresh(state.launch.observed) & out_of_slots) != 0) return 0;
    slot = slot + 1 == state.slot_count ? 0 : slot + 1;
  }
  observe(state, out_of_slots);
  return 0;
}

// `line` is one that line_in_slot gave.
__device__ __forceinline__ void mark(State& state, uint64_t line, Word bits, Plane plane) {
  Word& word = state.shadow[line * planes + plane];
  const Word before = fresh(word);
  if ((before & bits) == bits) return;
  atomicOr(&word, bits);
  const uint64_t block = line / block_lines;
  if (before != 0 || fresh(state.is_dirty[block]) != 0 || atomicExch(&state.is_dirty[block], 1) != 0) return;
  state.dirty_list[atomicAdd(&state.launch.dirty_blocks, 1)] = static_cast<uint32_t>(block);
}

}  // namespace culprit::probe
