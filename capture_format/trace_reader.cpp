#include <algorithm>
#include <unordered_set>

#include "capture_format/decode.h"
#include "capture_format/error.h"
#include "capture_format/graph_expansion.h"
#include "capture_format/overloaded.h"
#include "capture_format/trace.h"

namespace culprit {
namespace {

void add_definition(Trace& trace, const Definition& definition) {
  std::visit(Overloaded{
                 [&](const Process& process) { trace.process = process; },
                 [&](const Context& context) { trace.contexts[context.id] = context; },
                 [&](const Api& api) { trace.apis[api.id] = api; },
                 [&](const Binary& binary) { trace.binaries[binary.id] = binary; },
                 [&](const Stack& stack) { trace.stacks[stack.id] = stack; },
                 [&](const Code& code) { trace.code[code.id] = code; },
                 [&](const Kernel& kernel) { trace.kernels[kernel.id] = kernel; },
                 [&](const Graph& graph) { trace.graphs[graph.id] = graph; },
                 [&](const NvtxRange& range) { trace.nvtx_ranges[range.id] = range; },
                 [&](const HostMemory& memory) { trace.host_memory = memory; },
             },
             definition);
}

bool resolves(const auto& table, auto id) { return !id || table.contains(id); }

void drop_broken_definitions(Trace& trace) {
  std::erase_if(trace.code, [&](const auto& entry) { return !trace.blobs.contains(entry.second.cubin); });
  std::erase_if(trace.kernels, [&](const auto& entry) { return !resolves(trace.code, entry.second.code); });
  std::erase_if(trace.stacks, [&](const auto& entry) {
    return !std::ranges::all_of(entry.second.frames,
                                [&](Frame frame) { return resolves(trace.binaries, frame.binary); });
  });
}

bool has_sources(const Trace& trace, const Copy& copy) {
  return std::ranges::all_of(copy.transfers, [&](const Transfer& transfer) {
    return !transfer.source || (trace.blobs.contains(*transfer.source) &&
                                trace.blobs.size_of(*transfer.source) == transfer.from.bytes());
  });
}

bool body_is_whole(const Trace& trace, const Body& body) {
  const auto is_saved = [&](const HostPiece& piece) {
    return trace.blobs.contains(piece.contents) && trace.blobs.size_of(piece.contents) <= host_page_size;
  };
  return std::visit(Overloaded{
                        [&](const Launch& launch) { return trace.kernels.contains(launch.kernel); },
                        [&](const Global& global) { return resolves(trace.code, global.code); },
                        [&](const Copy& copy) { return has_sources(trace, copy); },
                        [&](const GraphLaunch& launch) {
                          return resolves(trace.graphs, launch.graph) &&
                                 has_sources(trace, launch.host_copies);
                        },
                        [&](const HostWrite& write) { return std::ranges::all_of(write.changed, is_saved); },
                        [](const auto&) { return true; },
                    },
                    body);
}

void drop_broken_graphs(Trace& trace) {
  std::erase_if(trace.graphs, [&](const auto& entry) {
    return !std::ranges::all_of(entry.second.nodes, [&](const GraphNode& node) {
      return resolves(trace.stacks, node.stack) && body_is_whole(trace, node.body);
    });
  });
}

// An operation is as good as lost when what it refers to is.
bool is_whole(const Trace& trace, const Operation& operation) {
  const auto has_bytes = [&](const BufferSighting& sighting) {
    return sighting.what != Sighting::changed_source || trace.blobs.contains(sighting.contents);
  };
  return resolves(trace.apis, operation.api) && resolves(trace.stacks, operation.stack) &&
         resolves(trace.nvtx_ranges, operation.nvtx_range) && resolves(trace.contexts, operation.context) &&
         std::ranges::all_of(operation.sightings, has_bytes) && body_is_whole(trace, operation.body);
}

Operation gap_after(Tick tick, std::string reason) {
  return {.entered = tick, .returned = tick, .body = Gap{std::move(reason)}};
}

std::string why_it_ends_early(const FileSummary& summary) {
  if (summary.torn) return "the file is cut short here";
  switch (summary.header.stopped) {
    case StopReason::size_limit: return "the trace reached its size limit; raise it with --max-size";
    case StopReason::disk_full: return "the disk was full";
    case StopReason::recorder_failed: return "the recorder failed; the program's log says why";
    case StopReason::none: break;
  }
  return {};
}

// Keeps each operation once, and puts a gap where the first one is missing. Nothing entered before that
// gap can depend on a missing one, which had not yet returned to the program.
std::vector<Operation> assemble(std::vector<StoredOperation> stored, const FileSummary& summary,
                                bool start_reclaimed) {
  std::ranges::stable_sort(stored, {}, &StoredOperation::serial);
  const auto first_call = std::ranges::upper_bound(stored, uint64_t{0}, {}, &StoredOperation::serial);

  std::vector<Operation> operations;
  operations.reserve(stored.size() + 1);
  std::string loss = why_it_ends_early(summary);
  Tick whole_until;
  bool whole = !start_reclaimed;
  if (start_reclaimed) loss = "the operations before this point were reclaimed";
  for (auto call = first_call; call != stored.end(); ++call) {
    whole = whole && call->serial == operations.size() + 1;
    if (whole) whole_until = std::max(whole_until, call->operation.returned);
    operations.push_back(std::move(call->operation));
  }
  if (!whole && loss.empty()) loss = "a call was being recorded when the process ended";

  if (start_reclaimed) {
    std::unordered_set<Tick> known;
    for (const Operation& operation : operations) known.insert(operation.entered);
    for (StoredOperation& live : std::span(stored.begin(), first_call)) {
      if (known.insert(live.operation.entered).second) operations.push_back(std::move(live.operation));
    }
  }
  if (!loss.empty()) operations.push_back(gap_after(whole_until, loss));

  std::ranges::stable_sort(operations, {}, issued_at);

  return operations;
}

Trace read(const std::filesystem::path& path) {
  Trace trace{.path = path, .file = MappedFile(path)};
  std::vector<StoredOperation> stored;
  SegmentId earliest = reclaimed;
  const FileSummary summary = scan_records(trace.file.bytes(), [&](const Record& record) {
    if (record.segment != shared_table) earliest = std::min(earliest, record.segment);
    if (record.kind != RecordKind::message) {
      trace.blobs.add(record);
      return;
    }
    std::visit(Overloaded{[&](StoredOperation&& operation) { stored.push_back(std::move(operation)); },
                          [&](Definition&& definition) { add_definition(trace, definition); }},
               decode_entry(record.payload));
  });
  trace.id = summary.header.id;

  drop_broken_definitions(trace);
  drop_broken_graphs(trace);
  const size_t broken =
      std::erase_if(stored, [&](const StoredOperation& entry) { return !is_whole(trace, entry.operation); });
  if (summary.torn && stored.empty()) throw BadInput("it is truncated before its first operation");
  const FileSummary seen{summary.header, summary.torn || broken != 0};
  trace.operations = assemble(std::move(stored), seen, earliest != reclaimed && earliest > SegmentId{1});
  number_and_expand_graphs(trace);
  return trace;
}

}  // namespace

Trace read_trace(const std::filesystem::path& path) {
  try {
    return read(path);
  } catch (const BadInput& problem) {
    throw BadInput(std::format("cannot read {}: {}", path.string(), problem.what()));
  }
}

}  // namespace culprit
