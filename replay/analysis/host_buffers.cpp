#include "replay/analysis/host_buffers.h"

#include <algorithm>

#include "capture_format/memory/span_map.h"

namespace culprit {
namespace {

// An operation that writes host memory, and where, if that is known. A host function that follows a copy is
// none: the recorder looks at the source before the function runs.
struct HostWriter {
  OpId operation;
  std::optional<Range> range;
};

std::vector<HostWriter> host_writers(const Model& model, const Footprints& footprints) {
  std::vector<HostWriter> found;
  // To the trace's end, because the recorder also saw what ran after a gap.
  for (const Operation& operation : model.trace().operations) {
    const bool replayed = model.runs(operation.id) && operation.id <= footprints.last_measured;
    if (!operation.succeeded()) continue;
    if (operation.is<Gap>() || (operation.is<Launch>() && !replayed)) {
      found.push_back({operation.id});
    } else if (const auto* copy = operation.as<Copy>()) {
      for (const Transfer& transfer : copy->transfers) {
        if (transfer.to.on_host()) found.push_back({operation.id, transfer.to.extent()});
      }
    } else if (replayed) {
      for (const Access& access : footprints.accesses_of(model, operation)) {
        if (writes(access.kind)) found.push_back({operation.id, access.span.range});
      }
    }
  }
  return found;
}

}  // namespace

void find_changed_sources(const Model& model, const Footprints& footprints, SuspectList& suspects) {
  const auto& changes = model.host_sources().changes();
  if (changes.empty()) return;
  std::vector<HostWriter> written = host_writers(model, footprints);
  // Most writes are to the device, far from every source.
  SpanMap<bool> sources;
  const auto source_of = [&](HostSources::TransferKey key) {
    return model.trace()[key.first].as<Copy>()->transfers[key.second].from.extent();
  };
  for (const auto& [key, change] : changes) sources.assign({source_of(key)}, true);
  std::erase_if(written,
                [&](const HostWriter& write) { return write.range && !sources.has_any({*write.range}); });

  OpId last_copy;
  for (const auto& [key, change] : changes) {
    const OpId copy = key.first;
    if (!model.runs(copy) || copy == last_copy) continue;
    const Range source = source_of(key);
    const auto explains = [&](const HostWriter& write) {
      return (!write.range || write.range->overlaps(source)) &&
             (!model.runs(write.operation) || model.precedence().ordered(copy, write.operation));
    };
    const auto first = std::ranges::upper_bound(written, copy, {}, &HostWriter::operation);
    const auto last = std::partition_point(first, written.end(), [&](const HostWriter& write) {
      return model.trace()[write.operation].entered < model.trace()[change.witness].returned;
    });
    if (change.later_bytes && std::any_of(first, last, explains)) continue;
    suspects.add({.kind = FindingKind::host_buffer_race,
                  .operation = copy,
                  .other = change.witness,
                  .bytes = {{source}}});
    last_copy = copy;
  }
}

}  // namespace culprit
