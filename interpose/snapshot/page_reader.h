#pragma once

#include "driver/driver.h"

namespace culprit {

// Looks at device memory for a snapshot, and takes none itself: the program may have filled the GPU.
// It belongs to the context that was current when it was made.
class PageReader {
 public:
  static constexpr uint64_t page_size = uint64_t{1} << 20;
  static constexpr size_t pages_at_once = 32;

  PageReader();

  // Computed on the GPU, so that only pages that have changed need to cross the bus. That of zeros is zero.
  // Each page begins at a multiple of 8.
  std::vector<Hash> fingerprints(std::span<const Range> pages) const;
  // At most `pages_at_once`. The result lasts until the next call.
  std::vector<Bytes> read(std::span<const Range> pages) const;

 private:
  CUfunction kernel_ = nullptr;
  CUstream stream_ = nullptr;
  void* staging_ = nullptr;
};

// Mapped memory is out of reach until the program grants access, and touching it would kill the context.
bool is_readable(Address address);

}  // namespace culprit
