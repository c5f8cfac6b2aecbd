#pragma once

#include <filesystem>

namespace culprit {

// Rewrites a trace with its blobs compressed, which the recorder has no time for. The original is replaced
// only by a whole copy, and is left alone while its process still writes to it.
void compact_trace(const std::filesystem::path& path);

// Whether a recorder still holds the trace.
bool is_being_written(const std::filesystem::path& path);

}  // namespace culprit
