#include "capture_format/file/trace_index.h"

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/search.h"
#include "capture_format/file/compact.h"
#include "capture_format/file/references.h"
#include "capture_format/order/graph_expansion.h"

namespace culprit {
namespace {

// Every command unpacks them.
constexpr uint64_t largest_attachment = uint64_t{256} << 20;

void check_attachments(Trace& trace) {
  std::erase_if(trace.attachments, [&](const auto& entry) { return !trace.blobs.contains(entry.second); });
  for (const auto& [name, blob] : trace.attachments) {
    if (trace.blobs.size_of(blob) > largest_attachment)
      throw BadInput(std::format("its attachment '{:.40}' is over 256 MiB", name));
  }
}

void add_definition(Trace& trace, const Definition& definition) {
  std::visit(
      Overloaded{
          [&](const Process& process) { trace.process = process; },
          [&](const Context& context) { trace.contexts[context.id] = context; },
          [&](const Api& api) { trace.apis[api.id] = api; },
          [&](const Binary& binary) { trace.binaries[binary.id] = binary; },
          [&](const Stack& stack) { trace.stacks[stack.id] = stack; },
          [&](const Code& code) { trace.code[code.id] = code; },
          [&](const Kernel& kernel) { trace.kernels[kernel.id] = kernel; },
          [&](const Graph& graph) { trace.graphs[graph.id] = graph; },
          [&](const NvtxRange& range) { trace.nvtx_ranges[range.id] = range; },
          [&](const Health& health) { trace.health[health.context] = health; },
          [&](const HostMemory& memory) { trace.host_memory = memory; },
          [&](const Attachment& attachment) { trace.attachments[attachment.name] = attachment.contents; },
      },
      definition);
}

ScanOptions last_segments(Bytes file, uint64_t count) {
  SegmentId last_full;
  SegmentId last_in_ring;
  const auto note = [&](SegmentId segment, bool in_ring) {
    SegmentId& last = in_ring ? last_in_ring : last_full;
    last = std::max(last, segment);
    return false;
  };
  scan_records(file, [](const Record&) {}, {note});
  const auto is_recent = [=](SegmentId segment, bool in_ring) {
    if (in_ring) return segment.value + count > last_in_ring.value;
    return segment == shared_table ||
           (last_in_ring.value <= count && segment.value + count > last_full.value);
  };
  return {.wants_chunk = is_recent, .wants_blobs = false};
}

// Those that can be dropped for what they refer to.
size_t count_definitions(const Trace& trace) {
  return trace.code.size() + trace.kernels.size() + trace.stacks.size() + trace.graphs.size();
}

// A recorder with a rolling window reclaims its old segments.
[[noreturn]] void changed_while_read() {
  throw BadInput("its process overwrote a part while it was read; try again, or pause the process");
}

}  // namespace

TraceIndex::TraceIndex(const std::filesystem::path& path, std::optional<uint64_t> only_the_end)
    : trace_{.path = path, .file = MappedFile(path)}, has_only_the_end_(only_the_end.has_value()) {
  const Bytes file = trace_.file.bytes();
  StoredParts parts(read_file_header(file));
  summary_ = scan_records(
      file, [&](const Record& record) { take(record, parts); },
      only_the_end ? last_segments(file, *only_the_end)
                   : ScanOptions{.ring_may_turn = is_being_written(path)});
  trace_.id = summary_.header.id;
  trace_.starts_from_snapshot = static_cast<bool>(parts.snapshot);
  check_attachments(trace_);
  trace_.ends_in_flight_mode = summary_.ring.has_value();
  trace_.starts_in_flight_mode = summary_.ring && summary_.header.stopped == StopReason::none;

  const size_t defined = count_definitions(trace_);
  if (summary_.ring || only_the_end) {
    mend_definitions(trace_);
  } else {
    drop_broken_definitions(trace_);
  }
  const bool has_dropped =
      !only_the_end && drop_broken_operations(parts.full.operations, count_definitions(trace_) != defined);
  if (summary_.torn && parts.full.operations.empty() && parts.flight.operations.empty()) {
    throw BadInput("it is truncated before its first operation");
  }
  summary_.torn |= has_dropped;
  if (has_dropped) progress_.clear();
  assembly_ = assemble(std::move(parts), summary_);
  for (const Operation& gap : assembly_.gaps) note_progress(gap, {});
}

void TraceIndex::take(const Record& record, StoredParts& parts) {
  parts.note(record);
  trace_.file.count_as_read(record_footprint(record.payload.size()));
  if (record.kind != RecordKind::message) {
    trace_.blobs.add(record);
    return;
  }
  const auto add_operation = [&](const StoredOperation& stored) {
    Outline& outline = parts.add(record, stored);
    outline.message = messages_.add(record);
    outline.may_be_broken = !record.in_ring && !is_whole(trace_, stored.operation);
    // A live object may turn out to be a duplicate.
    if (stored.serial != 0) note_progress(stored.operation, outline.message);
  };
  std::visit(
      Overloaded{add_operation, [&](const Definition& definition) { add_definition(trace_, definition); }},
      decode_entry(record.payload));
}

void TraceIndex::note_progress(const Operation& operation, MessagePlace message) {
  for (const auto [stream, returned] : operation.finished) progress_[stream].raise(returned, message);
  LastOfThread& last = threads_[operation.thread];
  last.operation.raise(operation.returned, message);
  if (operation.api) last.driver_call.raise(issued_at(operation), message);
}

Tick TraceIndex::reached_by(StreamId stream) const {
  const Latest* progress = value_at(progress_, stream);
  return progress != nullptr ? progress->tick : Tick{};
}

std::unordered_set<MessagePlace> TraceIndex::latest_messages() const {
  std::unordered_set<MessagePlace> messages;
  for (const auto& [stream, progress] : progress_) messages.insert(progress.message);
  for (const auto& [thread, last] : threads_)
    messages.insert({last.operation.message, last.driver_call.message});
  return messages;
}

bool TraceIndex::drop_broken_operations(Outlines& operations, bool doubts_all) {
  return std::erase_if(operations, [&](const Outline& outline) {
           return (doubts_all || outline.may_be_broken) && !is_whole(trace_, operation_of(outline));
         }) != 0;
}

Operation TraceIndex::operation_of(const Outline& outline) {
  auto entry = decode_entry(messages_.get(outline.message, outline.size));
  auto* stored = std::get_if<StoredOperation>(&entry);
  if (stored == nullptr || stored->operation.returned != outline.returned ||
      outline_of(stored->operation).graph != outline.graph)
    changed_while_read();
  return std::move(stored->operation);
}

Operation TraceIndex::decoded(const Outline& outline) {
  if (!outline.message) return std::move(assembly_.gaps.at(outline.size));
  Operation operation = operation_of(outline);
  trace_.file.count_as_read(record_footprint(outline.size));
  if (outline.in_ring || has_only_the_end_) {
    mend(trace_, operation);
  } else if (!is_whole(trace_, operation)) {
    changed_while_read();
  }
  return operation;
}

Trace TraceIndex::load(const std::function<bool(const Outline&, OpId)>& keeps) && {
  const auto is_kept = [&](const Outline& outline, const Numbering::Place& place) {
    return keeps(outline, place.id) || (outline.graph && !place.has_nodes());
  };
  Outlines& outlines = assembly_.operations;
  uint64_t kept = 0;
  StreamId last_stream;
  for (Numbering numbering(trace_.graphs); const Outline& outline : outlines) {
    const Numbering::Place place = numbering.next(outline.graph);
    if (is_kept(outline, place)) {
      kept += place.size;
      messages_.expect(outline.message);
    } else {
      trace_.left_out += place.size;
    }
    last_stream = std::max(last_stream, outline.stream);
  }
  trace_.operations.reserve(kept);
  for (Numbering numbering(trace_.graphs); !outlines.empty(); outlines.pop_front()) {
    const Numbering::Place place = numbering.next(outlines.front().graph);
    if (is_kept(outlines.front(), place)) append_numbered(trace_, decoded(outlines.front()), place);
  }
  expand_graphs(trace_, last_stream);
  return std::move(trace_);
}

}  // namespace culprit
