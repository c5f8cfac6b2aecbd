#include "capture_format/file/numbering.h"

#include <exception>
#include <unordered_map>

#include "base/search.h"
#include "capture_format/file/assemble.h"
#include "capture_format/order/graph_expansion.h"

namespace culprit {
namespace {

using Clock = std::chrono::steady_clock;

struct OutOfTime : std::exception {};

struct TraceOutline {
  Outlines operations;
  std::unordered_map<GraphId, Graph> graphs;
};

TraceOutline read_outline(const std::filesystem::path& path, Clock::time_point deadline) {
  MappedFile file(path);
  StoredParts parts(read_file_header(file.bytes()));
  TraceOutline outline;
  const auto take = [&](const Record& record) {
    if (Clock::now() > deadline) throw OutOfTime();
    parts.note(record);
    file.count_as_read(record_footprint(record.payload.size()));
    auto entry = decode_entry(record.payload);
    if (const auto* stored = std::get_if<StoredOperation>(&entry)) {
      parts.add(record, *stored);
    } else if (auto* graph = std::get_if<Graph>(&std::get<Definition>(entry))) {
      outline.graphs[graph->id] = std::move(*graph);
    }
  };
  FileSummary summary = scan_records(file.bytes(), take, {.wants_blobs = false});
  // Its process is running, so it may have grown since it was mapped.
  summary.torn = false;
  outline.operations = assemble(std::move(parts), summary).operations;
  return outline;
}

PerOperation<OpId> match(const Trace& end, const TraceOutline& whole) {
  std::unordered_map<Tick, OpId> by_issue;
  // A gap that stands for older work knows only when that work's call returned.
  std::unordered_map<Tick, OpId> by_return;
  for (const Operation& operation : end.operations) {
    if (operation.in_graph) continue;
    if (operation.is<Gap>()) {
      by_return[recorded_tick(end, operation.returned)] = operation.id;
    } else {
      by_issue[recorded_tick(end, issued_at(operation))] = operation.id;
    }
  }
  PerOperation<OpId> numbers(end.operations.size());
  for (Numbering numbering(whole.graphs); const Outline& outline : whole.operations) {
    const OpId number = numbering.next(outline.graph).id;
    const OpId* issued = outline.remark == 0 ? value_at(by_issue, outline.issued) : nullptr;
    for (const OpId* found : {issued, static_cast<const OpId*>(value_at(by_return, outline.returned))}) {
      if (found != nullptr && !numbers[*found]) numbers[*found] = number;
    }
  }
  for (const Operation& operation : end.operations) {
    if (const OpId launch = operation.in_graph)
      numbers[operation.id] = OpId{numbers[launch].value + operation.id.value - launch.value};
  }
  return numbers;
}

}  // namespace

std::optional<PerOperation<OpId>> numbers_in_whole_trace(const Trace& end,
                                                         std::chrono::nanoseconds time_allowed) {
  try {
    return match(end, read_outline(end.path, Clock::now() + time_allowed));
  } catch (const OutOfTime&) {
    return std::nullopt;
  }
}

}  // namespace culprit
