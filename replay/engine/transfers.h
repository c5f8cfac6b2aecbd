#pragma once

#include "capture_format/memory/span.h"
#include "capture_format/operation.h"
#include "driver/driver.h"

// Copies and memsets between regions of this process.

namespace culprit {

// A buffer of the replayer's own, as a region of the same shape with its rows packed.
Region packed_like(const Region& shape, const std::byte* buffer);

void copy_region(const Region& from, const Region& to, CUstream stream);
void fill_region(const Memset& memset, CUstream stream);
void fill_span(const Span& span, uint8_t value, CUstream stream);

// For host memory, once the GPU has written it. `ignored_byte` counts as zero.
Hash hash_rows(const Region& region, uint8_t ignored_byte);

}  // namespace culprit
