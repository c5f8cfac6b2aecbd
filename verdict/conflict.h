#pragma once

// The probe's device code reads this too, and so it has plain numbers alone.

#include <cstdint>

namespace culprit {

// One thread's access within a launch. Blocks and threads are numbered with x running fastest.
struct Party {
  // Of the instruction, from the kernel's first.
  uint32_t offset = 0;
  // An AccessKind.
  uint32_t kind = 0;
  uint32_t block = 0;
  uint32_t thread = 0;
  bool operator==(const Party&) const = default;
};

// Each block's shared memory is taken to lie this far from the last one's.
constexpr uint64_t shared_memory_stride = uint64_t{1} << 18;

// Two threads of one launch touched the same word, one of them writing, with no barrier of their block
// between.
struct Conflict {
  Party first;
  Party second;
  uint64_t address = 0;
  // From the one to the other, in the run that saw them.
  uint32_t microseconds = 0;
  bool is_shared = false;
  // Both store, and the same bytes.
  bool has_equal_values = false;
  // The first is a cp.async, which may land at any time until its thread waits for it.
  bool lands_late = false;
  bool operator==(const Conflict&) const = default;
};

}  // namespace culprit
