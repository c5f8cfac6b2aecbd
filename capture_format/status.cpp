#include "capture_format/status.h"

#include <algorithm>

#include "capture_format/file/decode.h"
#include "capture_format/file/records.h"
#include "capture_format/trace.h"

namespace culprit {
namespace {

// Each segment repeats the status, but the last may have been cut off in its opening.
ScanOptions where_a_status_lies(Bytes file, bool is_running) {
  SegmentId last;
  const auto note = [&](SegmentId segment, bool in_ring) {
    if (!in_ring) last = std::max(last, segment);
    return false;
  };
  scan_records(file, [](const Record&) {}, {.wants_chunk = note, .ring_may_turn = is_running});
  const auto is_recent = [last](SegmentId segment, bool in_ring) {
    return in_ring || (segment != shared_table && segment.value + 1 >= last.value);
  };
  return {.wants_chunk = is_recent, .wants_blobs = false, .ring_may_turn = is_running};
}

}  // namespace

Operation OpenCall::operation() const {
  return {.entered = entered,
          .thread = thread,
          .api = api,
          .stack = stack,
          .stream = stream,
          .body = kernel ? Body(Launch{kernel}) : BareCall{}};
}

std::optional<Status> read_status(const Trace& trace, bool is_running) {
  std::optional<Status> latest;
  const auto take = [&](const Record& record) {
    std::optional<Status> status = decode_status(record.payload);
    if (status && (!latest || status->nanoseconds >= latest->nanoseconds)) latest = std::move(status);
  };
  const Bytes file = trace.file.bytes();
  const FileSummary summary = scan_records(file, take, where_a_status_lies(file, is_running));
  const StopReason stopped = summary.ring ? summary.ring->stopped : summary.header.stopped;
  // A running process's file looks torn once it has outgrown the reader's mapping.
  if (!latest || stopped != StopReason::none || (summary.torn && !is_running)) return std::nullopt;
  for (OpenCall& call : latest->calls) {
    if (!trace.apis.contains(call.api)) call.api = {};
    if (!trace.stacks.contains(call.stack)) call.stack = {};
    if (!trace.kernels.contains(call.kernel)) call.kernel = {};
  }
  return latest;
}

}  // namespace culprit
