#pragma once

#include <optional>
#include <vector>

#include "base/range.h"

namespace culprit {

// Adds one zstd frame of these bytes.
void append_compressed(std::vector<std::byte>& out, Bytes bytes);

// What a frame says that it holds. Nothing if it is no frame, or claims more than zstd can achieve.
std::optional<uint64_t> claimed_size(Bytes frame);

// Whether the frame held exactly as much as `out` takes.
bool decompress(Bytes frame, std::span<std::byte> out);

}  // namespace culprit
