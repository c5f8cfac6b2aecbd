#include <unordered_set>

#include "base/error.h"
#include "base/search.h"
#include "base/timings.h"
#include "capture_format/file/abridged.h"
#include "capture_format/file/trace_index.h"

namespace culprit {
namespace {

Trace naming_the_file(const std::filesystem::path& path, const std::function<Trace()>& read) {
  const Phase phase("reading the trace");
  try {
    return read();
  } catch (const BadInput& problem) {
    throw BadInput(std::format("cannot read {}: {}", path.string(), problem.what()));
  } catch (const std::bad_alloc&) {
    throw BadInput(
        std::format("cannot read {}: it needs more memory than this process may have", path.string()));
  }
}

bool everything(const Outline& /*outline*/, OpId /*id*/) { return true; }

// Blame follows every allocation and free, and a report names every gap.
std::unordered_set<GraphId> graphs_beyond_routine(const Trace& trace) {
  std::unordered_set<GraphId> graphs;
  for (const auto& [id, graph] : trace.graphs) {
    const auto is_routine_node = [](const GraphNode& node) { return is_routine({.body = node.body}); };
    if (!std::ranges::all_of(graph.nodes, is_routine_node)) graphs.insert(id);
  }
  return graphs;
}

Trace load_for_blame(TraceIndex index, size_t lead_in) {
  if (!index.definitions().attachments.empty()) return std::move(index).load(everything);
  const Outlines& outlines = index.outlines();
  const auto first_open = std::ranges::find_if(outlines, [&](const Outline& outline) {
    return outline.occupies_stream ? index.reached_by(outline.stream) < outline.returned : outline.is_fatal;
  });
  const auto first_kept = std::ranges::prev(first_open, static_cast<ptrdiff_t>(lead_in), outlines.begin());
  const Tick kept_from = first_kept != outlines.end() ? first_kept->issued : Tick{UINT64_MAX};
  // These show how far each stream and thread got, and that there was work at all.
  std::unordered_set<MessagePlace> witnesses = index.latest_messages();
  if (const Outline* work = first_where(outlines, &Outline::is_work)) witnesses.insert(work->message);
  const Outline* graph = first_where(outlines, [](const Outline& outline) { return !!outline.graph; });
  if (graph != nullptr) witnesses.insert(graph->message);
  const std::unordered_set<GraphId> graphs = graphs_beyond_routine(index.definitions());

  return std::move(index).load([&](const Outline& outline, OpId) {
    return !outline.is_routine || outline.serial == 0 || outline.issued >= kept_from ||
           witnesses.contains(outline.message) || graphs.contains(outline.graph);
  });
}

}  // namespace

Trace read_trace(const std::filesystem::path& path) {
  return naming_the_file(path, [&] { return TraceIndex(path).load(everything); });
}

Trace read_end_of_trace(const std::filesystem::path& path, uint64_t segments) {
  return naming_the_file(path, [&] { return TraceIndex(path, segments).load(everything); });
}

Trace read_trace_for_blame(const std::filesystem::path& path, size_t lead_in) {
  return naming_the_file(path, [&] { return load_for_blame(TraceIndex(path), lead_in); });
}

Trace read_trace_between(const std::filesystem::path& path, OpId first, OpId last) {
  // Earlier launches of graphs decide the streams of later nodes, and one may reach past `first`.
  const auto keeps = [&](const Outline& outline, OpId id) {
    return id <= last && (id >= first || outline.graph || !outline.is_routine);
  };
  return naming_the_file(path, [&] { return TraceIndex(path).load(keeps); });
}

bool is_trace(const std::filesystem::path& path) {
  return file_starts_with(path, {file_magic.data(), file_magic.size()});
}

}  // namespace culprit
