// Saves, compares and restores an operation's output, for local experiments.

#include "replay/probe/output_words.h"

namespace culprit::probe {
namespace {

// A module's variable need not begin or end at a word, and its neighbours are not the experiment's to touch.
struct WordAt {
  uint64_t address;
  uint64_t begin;
  uint64_t end;

  __device__ bool has(uint32_t byte) const { return begin <= address + byte && address + byte < end; }

  __device__ uint32_t load() const {
    if (has(0) && has(3)) return *reinterpret_cast<const uint32_t*>(address);
    uint32_t word = 0;
    for (uint32_t byte = 0; byte < 4; ++byte) {
      if (has(byte)) word |= uint32_t{*reinterpret_cast<const uint8_t*>(address + byte)} << 8 * byte;
    }
    return word;
  }

  __device__ void store(uint32_t word) const {
    if (has(0) && has(3)) {
      *reinterpret_cast<uint32_t*>(address) = word;
      return;
    }
    for (uint32_t byte = 0; byte < 4; ++byte) {
      if (has(byte)) *reinterpret_cast<uint8_t*>(address + byte) = static_cast<uint8_t>(word >> 8 * byte);
    }
  }
};

__device__ void sum_over_block(uint32_t own, uint32_t& shared, uint32_t& total) {
  if (threadIdx.x == 0) shared = 0;
  __syncthreads();
  if (own != 0) atomicAdd(&shared, own);
  __syncthreads();
  if (threadIdx.x == 0) total = shared;
}

}  // namespace

// The chunks lie in pinned memory, so only one thread of each block touches its own.
extern "C" __global__ void culprit_step_output(OutputStep step, OutputChunk* chunks, SavedWords saved) {
  __shared__ uint64_t begin;
  __shared__ uint64_t end;
  __shared__ uint64_t first_word;
  __shared__ uint32_t sum;
  OutputChunk& chunk = chunks[blockIdx.x];
  if (threadIdx.x == 0) {
    begin = chunk.address;
    end = begin + chunk.size;
    first_word = chunk.first_word;
  }
  __syncthreads();

  WordCounts counts;
  for (uint64_t index = threadIdx.x; (begin / 4 + index) * 4 < end; index += blockDim.x) {
    const WordAt place{(begin / 4 + index) * 4, begin, end};
    const uint32_t word = place.load();
    if (const uint32_t next = step_word(step, word, saved, first_word + index, counts); next != word)
      place.store(next);
  }
  if (step != OutputStep::compare) return;
  sum_over_block(counts.differ, sum, chunk.counts.differ);
  sum_over_block(counts.noisy, sum, chunk.counts.noisy);
  sum_over_block(counts.wild, sum, chunk.counts.wild);
  sum_over_block(counts.moved, sum, chunk.counts.moved);
  sum_over_block(counts.far, sum, chunk.counts.far);
}

}  // namespace culprit::probe
