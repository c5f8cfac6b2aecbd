#include "capture_format/file/references.h"

#include <algorithm>

#include "base/overloaded.h"

namespace culprit {
namespace {

bool resolves(const auto& table, auto id) { return !id || table.contains(id); }

void forget_if_missing(const auto& table, auto& id) {
  if (!resolves(table, id)) id = {};
}

void drop_code_with_no_cubin(Trace& trace) {
  std::erase_if(trace.code, [&](const auto& entry) { return !trace.blobs.contains(entry.second.cubin); });
}

bool has_sources(const Trace& trace, const Copy& copy) {
  return std::ranges::all_of(copy.transfers, [&](const Transfer& transfer) {
    return !transfer.source || (trace.blobs.contains(*transfer.source) &&
                                trace.blobs.size_of(*transfer.source) == transfer.from.bytes());
  });
}

bool body_is_whole(const Trace& trace, const Body& body) {
  const auto is_saved = [&](const SavedPiece& piece) {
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
                        [](const Memset&) { return true; },
                        [](const Bookkeeping auto&) { return true; },
                    },
                    body);
}

void forget_sources(Copy& copy) {
  for (Transfer& transfer : copy.transfers) transfer.source.reset();
}

void mend_body(Trace& trace, Body& body) {
  std::visit(Overloaded{
                 [&](Launch& launch) {
                   trace.kernels.try_emplace(launch.kernel,
                                             Kernel{.id = launch.kernel, .name = "(unknown kernel)"});
                 },
                 [&](Global& global) { forget_if_missing(trace.code, global.code); },
                 [](Copy& copy) { forget_sources(copy); },
                 [](HostWrite& write) { write.changed.clear(); },
                 [](GraphLaunch& launch) { forget_sources(launch.host_copies); },
                 [](Memset&) {},
                 [](Bookkeeping auto&) {},
             },
             body);
  if (const auto* launch = std::get_if<GraphLaunch>(&body);
      launch != nullptr && !trace.graphs.contains(launch->graph))
    body = Gap{"the ring had no room for this graph's nodes", false};
}

}  // namespace

void drop_broken_definitions(Trace& trace) {
  drop_code_with_no_cubin(trace);
  std::erase_if(trace.kernels, [&](const auto& entry) { return !resolves(trace.code, entry.second.code); });
  std::erase_if(trace.stacks, [&](const auto& entry) {
    return !std::ranges::all_of(entry.second.frames,
                                [&](Frame frame) { return resolves(trace.binaries, frame.binary); });
  });
  std::erase_if(trace.graphs, [&](const auto& entry) {
    return !std::ranges::all_of(entry.second.nodes, [&](const GraphNode& node) {
      return resolves(trace.stacks, node.stack) && body_is_whole(trace, node.body);
    });
  });
}

bool is_whole(const Trace& trace, const Operation& operation) {
  const auto is_saved = [&](const SavedPiece& piece) { return trace.blobs.contains(piece.contents); };
  const auto has_bytes = [&](const BufferSighting& sighting) {
    return !sighting.has_blob() || trace.blobs.contains(sighting.contents);
  };
  return resolves(trace.apis, operation.api) && resolves(trace.stacks, operation.stack) &&
         resolves(trace.nvtx_ranges, operation.nvtx_range) && resolves(trace.contexts, operation.context) &&
         std::ranges::all_of(operation.sightings, has_bytes) &&
         std::ranges::all_of(operation.checkpoint, is_saved) && body_is_whole(trace, operation.body);
}

void mend_definitions(Trace& trace) {
  drop_code_with_no_cubin(trace);
  for (auto& [id, kernel] : trace.kernels) forget_if_missing(trace.code, kernel.code);
  for (auto& [id, stack] : trace.stacks) {
    for (Frame& frame : stack.frames) forget_if_missing(trace.binaries, frame.binary);
  }
  for (auto& [id, graph] : trace.graphs) {
    for (GraphNode& node : graph.nodes) {
      forget_if_missing(trace.stacks, node.stack);
      mend_body(trace, node.body);
    }
  }
}

void mend(Trace& trace, Operation& operation) {
  forget_if_missing(trace.apis, operation.api);
  forget_if_missing(trace.stacks, operation.stack);
  forget_if_missing(trace.nvtx_ranges, operation.nvtx_range);
  forget_if_missing(trace.contexts, operation.context);
  operation.sightings.clear();
  operation.checkpoint.clear();
  mend_body(trace, operation.body);
}

}  // namespace culprit
