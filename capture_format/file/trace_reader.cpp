#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/timings.h"
#include "capture_format/file/assemble.h"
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

Trace read(const std::filesystem::path& path, std::optional<uint64_t> only_the_end) {
  Trace trace{.path = path, .file = MappedFile(path)};
  const Bytes file = trace.file.bytes();
  StoredParts<StoredOperation> parts(read_file_header(file));
  auto& [snapshot, full, flight] = parts;
  const auto take = [&](const Record& record) {
    parts.note(record);
    if (record.kind != RecordKind::message) {
      trace.blobs.add(record);
      return;
    }
    std::visit(Overloaded{[&](StoredOperation&& operation) { parts.add(record, std::move(operation)); },
                          [&](Definition&& definition) { add_definition(trace, definition); }},
               decode_entry(record.payload));
  };
  FileSummary summary = scan_records(file, take,
                                     only_the_end ? last_segments(file, *only_the_end)
                                                  : ScanOptions{.ring_may_turn = is_being_written(path)});
  trace.id = summary.header.id;
  trace.starts_from_snapshot = static_cast<bool>(snapshot);
  check_attachments(trace);
  trace.ends_in_flight_mode = summary.ring.has_value();
  trace.starts_in_flight_mode = summary.ring && summary.header.stopped == StopReason::none;

  if (summary.ring || only_the_end) {
    mend_definitions(trace);
  } else {
    drop_broken_definitions(trace);
  }
  for (StoredOperation& stored : flight.operations) mend(trace, stored.operation);
  if (only_the_end) {
    for (StoredOperation& stored : full.operations) mend(trace, stored.operation);
  }
  const size_t broken = std::erase_if(
      full.operations, [&](const StoredOperation& stored) { return !is_whole(trace, stored.operation); });
  if (summary.torn && full.operations.empty() && flight.operations.empty()) {
    throw BadInput("it is truncated before its first operation");
  }
  summary.torn |= broken != 0;
  trace.operations = assemble(std::move(parts), summary);
  number_and_expand_graphs(trace);
  return trace;
}

Trace read_naming_the_file(const std::filesystem::path& path, std::optional<uint64_t> only_the_end) {
  try {
    return read(path, only_the_end);
  } catch (const BadInput& problem) {
    throw BadInput(std::format("cannot read {}: {}", path.string(), problem.what()));
  } catch (const std::bad_alloc&) {
    throw BadInput(
        std::format("cannot read {}: it needs more memory than this process may have", path.string()));
  }
}

}  // namespace

Trace read_trace(const std::filesystem::path& path) {
  const Phase phase("reading the trace");
  return read_naming_the_file(path, std::nullopt);
}

Trace read_end_of_trace(const std::filesystem::path& path, uint64_t segments) {
  return read_naming_the_file(path, segments);
}

bool is_trace(const std::filesystem::path& path) {
  return file_starts_with(path, {file_magic.data(), file_magic.size()});
}

}  // namespace culprit
