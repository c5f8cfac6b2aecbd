#pragma once

#include "capture_format/trace.h"

// Reading a long trace without most of its routine operations: the launches, copies, events and syncs that
// succeeded. Every other operation is kept, with the number that it has in the whole trace. Such a trace
// cannot be replayed. These throw as read_trace does.

namespace culprit {

// Keeps all from the first work that no breadcrumb shows finished, so blame comes out as in the whole trace.
// A pack is read whole, since its findings may name any operation.
// It also keeps the `lead_in` operations before that work, among which a report looks for the user's call.
Trace read_trace_for_blame(const std::filesystem::path& path, size_t lead_in = 100'000);

// Keeps these two and all between them, and may leave out anything later.
Trace read_trace_between(const std::filesystem::path& path, OpId first, OpId last);

}  // namespace culprit
