#pragma once

// Which bytes a cp.async reads. With a source size it reads fewer than it copies and fills the rest with
// zeros, but the Sanitizer API of CUDA 13.1 tells the patch only how many it copies. So a copy that may fill
// is taken to stop where its allocation ends.

#include <cstdint>

#include "replay/probe/host_and_device.h"

namespace culprit::probe {

constexpr uint32_t largest_async_copy = 16;

// Empty for a kernel that has no copy with zero fill.
struct ZeroFillTable {
  // Sorted: where live allocations end that do not end at a multiple of the largest copy.
  const uint64_t* ends;
  // The addresses of the kernel's copy instructions that never fill.
  const uint64_t* whole_copies;
  uint32_t end_count;
  uint32_t whole_copy_count;
};

struct BytesRead {
  uint64_t address;
  uint32_t size;
};

CULPRIT_HOST_AND_DEVICE BytesRead bytes_read(const ZeroFillTable& table, uint64_t pc, uint64_t source,
                                             uint32_t size) {
  // A source is aligned to the size, and the instruction carries the count of zeros in the bits that this
  // leaves free. If the API passes them on, they are exact.
  if (const uint32_t zeros = static_cast<uint32_t>(source) & (size - 1); zeros != 0)
    return {source - zeros, size - zeros};

  uint32_t next = 0;
  for (uint32_t high = table.end_count; next < high;) {
    const uint32_t middle = (next + high) / 2;
    if (table.ends[middle] <= source) {
      next = middle + 1;
    } else {
      high = middle;
    }
  }
  if (next == table.end_count || table.ends[next] >= source + size) return {source, size};
  for (uint32_t index = 0; index < table.whole_copy_count; ++index) {
    if (table.whole_copies[index] == pc) return {source, size};
  }
  return {source, static_cast<uint32_t>(table.ends[next] - source)};
}

}  // namespace culprit::probe
