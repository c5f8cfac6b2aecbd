// The probe's own kernels, which run between the recorded ones.

#include "replay/probe/probe_state.h"

namespace culprit::probe {
namespace {

constexpr uint32_t block_words = block_lines * planes;

template <class Visit>
__device__ void for_each_index(uint64_t count, const Visit& visit) {
  const uint64_t stride = uint64_t{gridDim.x} * blockDim.x;
  for (uint64_t index = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count; index += stride)
    visit(index);
}

template <class Visit>
__device__ void for_each_dirty_word(const State& state, const Visit& visit) {
  for_each_index(uint64_t{state.launch.dirty_blocks} * block_words, [&](uint64_t index) {
    visit(uint64_t{state.dirty_list[index / block_words]} * block_words + index % block_words);
  });
}

}  // namespace

// Counts every edge, and writes those that fit. Each window has an empty block on either side.
extern "C" __global__ void culprit_harvest(State* state, Edge* edges, uint64_t capacity) {
  const auto emit = [&](uint64_t word, uint64_t mask) {
    if (const uint32_t index = atomicAdd(&state->launch.edges, 1); index < capacity)
      edges[index] = {word, mask};
  };
  for_each_dirty_word(*state, [&](uint64_t word) {
    const Word mask = state->shadow[word];
    if (mask == 0) return;
    if (state->shadow[word - planes] != mask) emit(word, mask);
    if (state->shadow[word + planes] == 0) emit(word + planes, 0);
  });
}

extern "C" __global__ void culprit_clear(State* state) {
  for_each_dirty_word(*state, [&](uint64_t word) {
    state->shadow[word] = 0;
    state->is_dirty[word / block_words] = 0;
  });
}

// Marks as written each byte that differs from its saved copy.
extern "C" __global__ void culprit_compare(State* state, const uint8_t* now, const uint8_t* before,
                                           uint64_t size, uint64_t shadow_byte) {
  const uint64_t lead = shadow_byte % line_bytes;
  for_each_index((lead + size + line_bytes - 1) / line_bytes, [&](uint64_t index) {
    Word changed = 0;
    for (uint32_t bit = 0; bit < line_bytes; ++bit) {
      const uint64_t offset = index * line_bytes + bit - lead;
      if (offset < size && now[offset] != before[offset]) changed |= Word{1} << bit;
    }
    const uint64_t line = shadow_byte / line_bytes + index;
    changed &= ~state->shadow[line * planes + atomic_plane];
    if (changed == 0) return;
    state->shadow[line * planes + write_plane] |= changed;
    if (atomicExch(&state->is_dirty[line / block_lines], 1) != 0) return;
    state->dirty_list[atomicAdd(&state->launch.dirty_blocks, 1)] = static_cast<uint32_t>(line / block_lines);
  });
}

}  // namespace culprit::probe
