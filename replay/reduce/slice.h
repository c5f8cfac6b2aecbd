#pragma once

#include <set>

#include "capture_format/memory/span_map.h"
#include "replay/model/footprints.h"
#include "verdict/finding.h"

namespace culprit {

// The part of a trace that a finding may need.
struct Slice {
  // All before this is folded into the contents of memory.
  OpId start;
  // The work that the finding is about, and any that faults because of it.
  std::vector<OpId> needed;
  // Later work and host writes whose results flow into that.
  std::vector<OpId> optional;
  // The finding's allocations, frees and tensors.
  std::set<OpId> setting;
};

// `faulting` is what was running when the finding's plan faulted. Throws CannotTell.
Slice slice_for(const Model& model, const Footprints& footprints, const Finding& finding,
                std::span<const OpId> faulting);

// The bytes that the work reads, and that something had written before `start`. Each range lies in one
// allocation or variable.
struct Inputs {
  std::vector<Range> ranges;
  // Within them.
  SpanMap<bool> bytes;
};
Inputs inputs_of(const Model& model, const Footprints& footprints, OpId start, std::span<const OpId> work);

// Delta debugging: gives what is left when no run of items can be taken out. `holds` is true of all of them.
// It sees each smaller list as it is tried, and so may keep the best so far.
template <class Item>
std::vector<Item> reduced(std::vector<Item> items, const auto& holds) {
  for (size_t width = items.size(); width > 0; width = width == 1 ? 0 : (width + 1) / 2) {
    for (size_t first = 0; first < items.size();) {
      std::vector<Item> rest = items;
      rest.erase(rest.begin() + static_cast<ptrdiff_t>(first),
                 rest.begin() + static_cast<ptrdiff_t>(std::min(first + width, items.size())));
      if (holds(rest)) {
        items = std::move(rest);
      } else {
        first += width;
      }
    }
  }
  return items;
}

}  // namespace culprit
