#include "replay/probe/blind_spots.h"

#include <algorithm>

#include "capture_format/instructions.h"
#include "replay/model/kernel_code.h"
#include "replay/model/territories.h"

namespace culprit {

BlindSpots::BlindSpots(const Model& model) : model_(model) {
  if (model.gpu()->compute_capability < 90) return;
  for (const auto& [kernel, functions] : code_of_launched_kernels(model)) {
    if (std::ranges::any_of(functions, has_bulk_copies, &CubinFunction::code))
      with_bulk_copies_.insert(kernel);
  }
}

std::vector<Range> BlindSpots::ranges_of(const Operation& launch) const {
  const Tenants::View allocations = model_.memory().allocations().before(launch.id);
  const Tenants::View blocks_now = model_.memory().blocks().before(launch.id);
  const Tenants::View blocks_when_captured =
      launch.captured_before ? model_.memory().blocks().before(launch.captured_before) : blocks_now;
  const auto is_mapped = [&](Range range) {
    return allocations.live_at(range.begin) != nullptr &&
           allocations.live_at(Address{range.end().value - 1}) != nullptr;
  };
  std::vector<Range> ranges;
  for (const Address pointer : argument_words(*launch.as<Launch>())) {
    const Allocation* allocation = allocations.live_at(pointer);
    if (allocation == nullptr) continue;
    Range range{pointer, allocation->range.end() - pointer};
    const auto [below, above] = blocks_when_captured.live_around(pointer);
    // A private pool's blocks say nothing of what later work outside its graphs uses there.
    const bool trusts_blocks = !is_private_to_graphs(*allocation) || launch.captured_before;
    if (trusts_blocks && below && below.range.contains(pointer) && is_mapped(below.owner->range)) {
      range = below.owner->range;
    } else if (allocation->pool == Pool::rmm && above) {
      // It is a temporary that went past the hook.
      range.size = std::min(range.size, above.range.begin - pointer);
    }
    ranges.push_back(range);
  }
  return joined(std::move(ranges));
}

}  // namespace culprit
