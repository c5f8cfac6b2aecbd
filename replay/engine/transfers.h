#pragma once

#include "capture_format/operation.h"
#include "driver/driver.h"

// Copies and memsets between regions of this process.

namespace culprit {

// A buffer of the replayer's own, as a region of the same shape with its rows packed.
Region packed_like(const Region& shape, const std::byte* buffer);

void copy_region(const Region& from, const Region& to, CUstream stream);
void fill_region(const Memset& memset, CUstream stream);

// For pinned memory, once the GPU has written it.
Hash hash_rows(const Region& region);

}  // namespace culprit
