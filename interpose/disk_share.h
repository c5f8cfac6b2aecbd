#pragma once

#include <cstdint>
#include <filesystem>

namespace culprit {

// Half of what the trace's disk would have free if no process were recording to it. By default the processes
// of a job take that much between them. They need not agree on shares: each stops when only the other half is
// left. Throws std::system_error.
uint64_t half_the_free_disk(const std::filesystem::path& trace);

}  // namespace culprit
