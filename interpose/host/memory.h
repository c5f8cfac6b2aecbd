#pragma once

#include <optional>
#include <vector>

#include "capture_format/definitions.h"
#include "capture_format/operation.h"

// Reading the program's host memory. A buffer's rows come back packed.

namespace culprit {

// For a buffer that the driver has just read or written, during a call that has not yet returned.
// `scratch` holds the result where the rows are not contiguous.
Bytes rows_in_place(const Region& region, std::vector<std::byte>& scratch);

// For a buffer that the program may have freed. These never fault, and give nothing if it is unmapped.
std::optional<Hash> hash_if_mapped(const Region& region);
std::optional<std::vector<std::byte>> read_if_mapped(const Region& region);

HostMemory describe_host_memory();

}  // namespace culprit
