#pragma once

// What a local experiment does to each 32-bit word of an operation's output. Both the host's compiler and
// nvcc read this.

#include <cstdint>

#include "replay/probe/host_and_device.h"

namespace culprit::probe {

enum class OutputStep : uint32_t {
  save_before,
  restore_before,
  // Keeps the output of the first plain run.
  keep_plain,
  // Takes the output of another plain run into each word's range of noise.
  add_noise,
  compare,
  restore_plain,
};

struct SavedWords {
  uint32_t* before;
  uint32_t* plain;
  // The least and the greatest value of any plain run.
  uint32_t* low;
  uint32_t* high;
};

// Adding floats in another order moves a sum by less than this many steps of its last bit.
constexpr uint32_t rounding_steps = 1U << 16;

struct WordCounts {
  uint32_t differ = 0;
  // Words that vary between plain runs, and those of them that vary by more than rounding.
  uint32_t noisy = 0;
  uint32_t wild = 0;
  // Words that differ though they were steady, and words that lie far outside their range.
  uint32_t moved = 0;
  uint32_t far = 0;

  // A few plain runs miss some of the noise: for every six words that were seen to vary, about one more does.
  bool stands_out() const { return moved > noisy / 2 || far > wild / 2; }

  // As a hash table or a work list does, in which even poison would not show.
  bool varies_wildly() const { return wild > noisy / 2; }

  void add(const WordCounts& more) {
    differ += more.differ;
    noisy += more.noisy;
    wild += more.wild;
    moved += more.moved;
    far += more.far;
  }
};

CULPRIT_HOST_AND_DEVICE void count_word(uint32_t word, const SavedWords& saved, uint64_t index,
                                        WordCounts& counts) {
  const uint32_t low = saved.low[index];
  const uint32_t high = saved.high[index];
  const uint64_t spread = high - low;
  const uint32_t distance = word < low ? low - word : word > high ? word - high : 0;
  counts.differ += word != saved.plain[index] ? 1 : 0;
  counts.noisy += spread != 0 ? 1 : 0;
  counts.wild += spread >= rounding_steps ? 1 : 0;
  counts.moved += spread == 0 && distance != 0 ? 1 : 0;
  counts.far += distance > rounding_steps + 16 * spread ? 1 : 0;
}

// Gives what the word must hold afterwards.
CULPRIT_HOST_AND_DEVICE uint32_t step_word(OutputStep step, uint32_t word, const SavedWords& saved,
                                           uint64_t index, WordCounts& counts) {
  switch (step) {
    case OutputStep::save_before: saved.before[index] = word; break;
    case OutputStep::restore_before: return saved.before[index];
    case OutputStep::keep_plain: saved.plain[index] = saved.low[index] = saved.high[index] = word; break;
    case OutputStep::add_noise:
      if (word < saved.low[index]) saved.low[index] = word;
      if (word > saved.high[index]) saved.high[index] = word;
      break;
    case OutputStep::compare: count_word(word, saved, index, counts); break;
    case OutputStep::restore_plain: return saved.plain[index];
  }
  return word;
}

// One block's share of the output. Its first and last word may be cut short.
struct OutputChunk {
  uint64_t address;
  uint64_t size;
  // Among the saved words.
  uint64_t first_word;
  WordCounts counts;
};

}  // namespace culprit::probe
