#pragma once

#include <filesystem>
#include <functional>

#include "base/mapped_file.h"
#include "capture_format/file/records.h"

namespace culprit {

// Rewrites a trace with its blobs and operations compressed, which the recorder has no time for. The original
// is replaced only by a whole copy, and is left alone while its process still writes to it.
void compact_trace(const std::filesystem::path& path);

// Takes each record of a copy. The payload need last only for the call.
using RecordSink = std::function<void(const Record&)>;

// Writes what `produce` gives it into an empty file, compressed. The copy has the id, the start
// and the reasons for stopping of `like`. Gives its size, or nothing if it is not whole.
std::optional<uint64_t> write_copy(const FileSummary& like, Descriptor destination,
                                   const std::function<void(const RecordSink&)>& produce);

// Whether a recorder still holds the trace.
bool is_being_written(const std::filesystem::path& path);

}  // namespace culprit
