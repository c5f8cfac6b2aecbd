#include "replay/model/host_sources.h"

#include <algorithm>

#include "base/search.h"

namespace culprit {
namespace {

using Changes = std::map<std::pair<Tick, uint32_t>, HostSources::Change>;

// The first of these sightings of each source.
Changes first_sightings(const Trace& trace, std::initializer_list<Sighting> wanted) {
  Changes changed;
  for (const Operation& operation : trace.operations) {
    for (const BufferSighting& sighting : operation.sightings) {
      if (!contains(wanted, sighting.what)) continue;
      const auto bytes =
          sighting.what == Sighting::changed_source ? std::optional(sighting.contents) : std::nullopt;
      changed.try_emplace({sighting.copy, sighting.transfer},
                          HostSources::Change{operation.id, bytes, sighting.what});
    }
  }
  return changed;
}

// The queued operations that may write host memory.
class HostWriters {
 public:
  HostWriters(const Trace& trace, const Precedence& precedence) : trace_(trace), precedence_(precedence) {}

  void add(const Operation& operation, bool reaches_host_memory) {
    if (reaches_host_memory || operation.is<HostFunction>()) {
      anywhere_[operation.stream].push_back(operation.id);
    }
    if (operation.is<HostFunction>()) host_functions_.push_back(operation.id);
    const auto add_region = [&](const Region& region) {
      if (region.on_host()) regions_[region.address] = {region, operation.id};
    };
    if (const auto* memset = operation.as<Memset>()) add_region(memset->to);
    if (const auto* copy = operation.as<Copy>()) {
      for (const Transfer& transfer : copy->transfers) add_region(transfer.to);
    }
  }

  // Whether one earlier copy or memset, still pending, writes all of the source.
  bool fills_whole(const Region& source, const Operation& copy) const {
    const auto* last = last_up_to(regions_, source.address);
    if (last == nullptr) return false;
    const auto& [written, writer] = last->second;
    const bool solid = !written.has_padding();
    return (written == source || (solid && source.extent().end() <= written.extent().end())) &&
           precedes(writer, copy) && !host_function_between(writer, copy);
  }

  bool may_fill(const Region& source, const Operation& copy) const {
    for (const auto& [stream, writers] : anywhere_) {
      // If any of a stream's writers is both pending and ordered first, the last one so ordered is.
      const auto unordered = std::ranges::partition_point(
          writers, [&](OpId writer) { return precedence_.ordered(writer, copy.id); });
      if (unordered != writers.begin() && precedes(*std::prev(unordered), copy)) return true;
    }
    auto entry = regions_.upper_bound(source.address);
    if (entry != regions_.begin()) --entry;
    return std::any_of(entry, regions_.lower_bound(source.extent().end()), [&](const auto& written) {
      return written.second.first.extent().overlaps(source.extent()) && precedes(written.second.second, copy);
    });
  }

 private:
  // A replay does not run host functions, so it would lack what one did to the buffer.
  bool host_function_between(OpId writer, const Operation& copy) const {
    return std::any_of(std::ranges::upper_bound(host_functions_, writer), host_functions_.end(),
                       [&](OpId function) { return precedes(function, copy); });
  }

  bool precedes(OpId writer, const Operation& copy) const {
    // The host learns of a host function at its start, and the function writes until its end.
    const OpId end = precedence_.end_of(writer);
    const Tick done_at = end ? trace_[end].entered : precedence_.known_complete_at(writer);
    return done_at > copy.entered && precedence_.ordered(writer, copy.id);
  }

  const Trace& trace_;
  const Precedence& precedence_;
  // Host functions and kernels, whose targets are not known.
  std::map<StreamId, std::vector<OpId>> anywhere_;
  std::vector<OpId> host_functions_;
  std::map<Address, std::pair<Region, OpId>> regions_;
};

}  // namespace

HostSources::HostSources(const Trace& trace, std::span<const Operation> operations,
                         const Precedence& precedence, const PerOperation<bool>& reaches_host_memory) {
  const Changes changed = first_sightings(trace, {Sighting::changed_source, Sighting::unreadable_source});
  const Changes freed = first_sightings(trace, {Sighting::freed_source});
  // The recorder does not follow a graph's event nodes, and so may have looked after the host was free to
  // write.
  const auto is_early = [&](const Operation& copy, const Change& change) {
    return precedence.known_complete_at(copy.id) >= trace[change.witness].entered;
  };
  HostWriters writers(trace, precedence);
  for (const Operation& operation : operations) {
    if (!operation.succeeded()) continue;
    const auto* copy = operation.as<Copy>();
    for (uint32_t index = 0; copy != nullptr && index < copy->transfers.size(); ++index) {
      const Transfer& transfer = copy->transfers[index];
      if (!transfer.source || transfer.read_during_call) continue;
      const auto later = changed.find({operation.entered, index});
      if (transfer.from.space == Space::pinned && writers.fills_whole(transfer.from, operation)) {
        filled_late_[{operation.id, index}] = std::nullopt;
      } else if (later != changed.end()) {
        const std::optional<Hash>& bytes = later->second.later_bytes;
        if (bytes && trace.blobs.size_of(*bytes) != transfer.from.bytes()) continue;
        if (bytes && writers.may_fill(transfer.from, operation)) {
          filled_late_[{operation.id, index}] = bytes;
        } else if (is_early(operation, later->second)) {
          changes_[{operation.id, index}] = later->second;
        }
      }
      const Change* free = value_at(freed, {operation.entered, index});
      if (free != nullptr && is_early(operation, *free)) changes_[{operation.id, index}] = *free;
    }
    writers.add(operation, reaches_host_memory[operation.id]);
  }
}

std::optional<Hash> HostSources::bytes_for(const Operation& copy, uint32_t transfer) const {
  const auto found = filled_late_.find({copy.id, transfer});
  return found != filled_late_.end() ? found->second : copy.as<Copy>()->transfers[transfer].source;
}

}  // namespace culprit
