#include "replay/analysis/wild_pointers.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "base/search.h"

namespace culprit {
namespace {

// How far past the pointer that it was given a kernel is taken to have indexed, in host memory.
constexpr uint64_t longest_index = uint64_t{64} << 20;

uint64_t distance(Range range, Address address) {
  return address < range.begin ? range.begin - address : address - range.end();
}

// The launch itself or the copy to the device that held the closest pointer at or below the address.
OpId carrier_of(const Model& model, OpId launch, Address address, Range mapping) {
  OpId carrier;
  uint64_t best = longest_index;
  const auto search = [&](OpId id, Bytes bytes) {
    for (size_t offset = 0; offset + sizeof(Address) <= bytes.size(); offset += sizeof(Address)) {
      Address word;
      std::memcpy(&word.value, &bytes[offset], sizeof word);
      if (word > address || !mapping.contains(word) || address - word >= best) continue;
      best = address - word;
      carrier = id;
    }
  };
  search(launch, model.trace()[launch].as<Launch>()->arguments);
  for (const Operation& operation : model.operations().first(launch.value) | std::views::reverse) {
    const auto* copy = operation.as<Copy>();
    for (uint32_t index = 0; copy != nullptr && best != 0 && index < copy->transfers.size(); ++index) {
      const auto sent =
          model.runs(operation.id) ? model.host_sources().bytes_for(operation, index) : std::nullopt;
      if (sent) search(operation.id, model.trace().blobs.get(*sent));
    }
  }
  return carrier == launch ? OpId{} : carrier;
}

}  // namespace

const HostRange* host_range_at(const Trace& trace, Address address) {
  return first_where(trace.host_memory.ranges,
                     [&](const HostRange& host) { return host.range.contains(address); });
}

Suspect classify_foreign(const Model& model, OpId launch, std::span<const Access> foreign) {
  const auto address_of = [](const Access& access) { return access.span.range.begin; };
  // The driver's own buffers are foreign too. A host address is surely not one of those.
  const auto on_host = std::ranges::find_if(foreign, [&](const Access& access) {
    return host_range_at(model.trace(), address_of(access)) != nullptr;
  });
  const Access access = on_host != foreign.end() ? *on_host : std::ranges::min(foreign, {}, address_of);
  const Address address = address_of(access);

  Suspect suspect{.kind = FindingKind::invalid_pointer,
                  .operation = launch,
                  .access = access.kind,
                  .bytes = {access.span},
                  .seen = true};
  const Tenants::View memory = model.memory().allocations().before(launch);
  if (const Allocation* former = memory.freed_at(address)) {
    suspect.kind = FindingKind::use_after_free;
    suspect.other = former->ended_by;
    suspect.allocation = former->made_by;
  } else if (const HostRange* host = host_range_at(model.trace(), address)) {
    suspect.other = carrier_of(model, launch, address, host->range);
  } else if (const Allocation* nearest = memory.nearest_live(address)) {
    suspect.allocation = nearest->made_by;
    if (distance(nearest->range, address) < gpu_page_size) suspect.kind = FindingKind::out_of_bounds;
  }
  return suspect;
}

}  // namespace culprit
