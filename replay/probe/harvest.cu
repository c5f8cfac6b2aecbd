// The probe's own kernels, which run between the recorded ones.

#include "replay/probe/shadow_slots.cuh"

namespace culprit::probe {
namespace {

constexpr uint32_t block_words = block_lines * planes;

template <class Visit>
__device__ void for_each_index(uint64_t count, const Visit& visit) {
  const uint64_t stride = uint64_t{gridDim.x} * blockDim.x;
  for (uint64_t index = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count; index += stride) {
    visit(index);
  }
}

template <class Visit>
__device__ void for_each_dirty_word(const State& state, const Visit& visit) {
  for_each_index(uint64_t{state.launch.dirty_blocks} * block_words, [&](uint64_t index) {
    visit(uint64_t{state.dirty_list[index / block_words]} * block_words + index % block_words);
  });
}

// For a line of each. Most lines are unchanged, and wide loads show that soonest.
__device__ bool are_aligned_and_equal(const uint8_t* one, const uint8_t* other) {
  if ((reinterpret_cast<uint64_t>(one) | reinterpret_cast<uint64_t>(other)) % sizeof(ulonglong2) != 0)
    return false;
  Word difference = 0;
  for (uint32_t part = 0; part < line_bytes / sizeof(ulonglong2); ++part) {
    const ulonglong2 left = reinterpret_cast<const ulonglong2*>(one)[part];
    const ulonglong2 right = reinterpret_cast<const ulonglong2*>(other)[part];
    difference |= (left.x ^ right.x) | (left.y ^ right.y);
  }
  return difference == 0;
}

}  // namespace

// Counts every edge, and writes those that fit.
extern "C" __global__ void culprit_harvest(State* state, Edge* edges, uint64_t capacity) {
  const auto emit = [&](uint64_t word, uint64_t mask) {
    if (const Word index = atomicAdd(&state->edge_count, 1); index < capacity) {
      edges[index] = {word, mask};
    }
  };
  for_each_dirty_word(*state, [&](uint64_t word) {
    const Word mask = state->shadow[word];
    if (mask == 0) return;
    const uint64_t slot = word / block_words / slot_blocks;
    const uint64_t in_page = word - (slot * slot_blocks + 1) * block_words;
    const uint64_t place = uint64_t{state->slot_pages[slot] - 1} * page_lines * planes + in_page;
    if (state->shadow[word - planes] != mask) emit(place, mask);
    if (state->shadow[word + planes] == 0) emit(place + planes, 0);
  });
}

extern "C" __global__ void culprit_clear(State* state, LaunchResult* result) {
  for_each_index(1, [&](uint64_t) { *result = {state->edge_count, state->launch.observed, 1}; });
  for_each_dirty_word(*state, [&](uint64_t word) {
    state->shadow[word] = 0;
    state->is_dirty[word / block_words] = 0;
  });
  for_each_index(state->slot_count, [&](uint64_t slot) { state->slot_pages[slot] = 0; });
}

// Marks as written each byte that differs from its saved copy, and that the patches have not marked. So it
// does with the rest of that byte's unit, whose size is a power of two: new floats often keep some of the old
// bytes, which would leave a scattered footprint.
extern "C" __global__ void culprit_compare(State* state, const uint8_t* now, const uint8_t* before,
                                           uint64_t size, uint64_t shadow_byte, uint32_t unit) {
  const uint64_t lead = shadow_byte % line_bytes;
  for_each_index((lead + size + line_bytes - 1) / line_bytes, [&](uint64_t index) {
    const uint64_t first = index * line_bytes - lead;
    if (first < size && size - first >= line_bytes && are_aligned_and_equal(now + first, before + first))
      return;
    Word changed = 0;
    Word inside = 0;
    for (uint32_t bit = 0; bit < line_bytes; ++bit) {
      const uint64_t offset = first + bit;
      if (offset < size) inside |= Word{1} << bit;
      if (offset < size && now[offset] != before[offset]) changed |= Word{1} << bit;
    }
    const uint64_t line = changed == 0 ? 0 : line_in_slot(*state, shadow_byte / line_bytes + index);
    if (line == 0) return;
    const Word atomic = state->shadow[line * planes + atomic_plane];
    changed &= ~atomic & ~state->shadow[line * planes + write_plane];
    Word units = 0;
    for (uint32_t bit = 0; bit < line_bytes; bit += unit) {
      const Word whole = ((Word{1} << unit) - 1) << bit;
      if ((changed & whole) != 0) units |= whole;
    }
    mark(*state, line, units & inside & ~atomic, write_plane);
  });
}

}  // namespace culprit::probe
