#include "capture_format/memory/allocations.h"

#include <algorithm>

#include "base/search.h"

namespace culprit {

void AllocationMap::apply(const Operation& operation) {
  if (!operation.succeeded()) return;
  if (const auto* alloc = operation.as<Alloc>(); alloc != nullptr && alloc->range.size != 0) {
    const Range range = alloc->range;
    split_at(range.begin);
    split_at(range.end());
    pieces_.erase(pieces_.lower_bound(range.begin), pieces_.lower_bound(range.end()));
    pieces_[range.begin] = {range.end(), allocations_.size()};
    allocations_.push_back({operation.id, {}, alloc->kind, range, operation.context});
  } else if (const auto* free = operation.as<Free>()) {
    const auto piece = pieces_.find(free->address);
    if (piece == pieces_.end()) return;
    Allocation& allocation = allocations_[piece->second.allocation];
    if (!allocation.freed_by) allocation.freed_by = operation.id;
  } else if (operation.is<ContextDestroy>()) {
    for (Allocation& allocation : allocations_) {
      if (!allocation.freed_by && allocation.context == operation.context &&
          allocation.kind != MemoryKind::pool) {
        allocation.freed_by = operation.id;
      }
    }
  }
}

void AllocationMap::split_at(Address address) {
  auto piece = pieces_.lower_bound(address);
  if (piece == pieces_.begin() || (--piece)->second.end <= address) return;
  pieces_[address] = piece->second;
  piece->second.end = address;
}

const Allocation* AllocationMap::last_at(Address address) const {
  const auto* piece = last_up_to(pieces_, address);
  if (piece == nullptr || piece->second.end <= address) return nullptr;
  return &allocations_[piece->second.allocation];
}

const Allocation* AllocationMap::nearest_live(Address address) const {
  const auto is_live = [&](const auto& piece) { return !allocations_[piece.second.allocation].freed_by; };
  const auto split = pieces_.upper_bound(address);
  const auto above = std::find_if(split, pieces_.end(), is_live);
  const auto below = std::find_if(std::make_reverse_iterator(split), pieces_.rend(), is_live);
  if (below == pieces_.rend()) {
    return above == pieces_.end() ? nullptr : &allocations_[above->second.allocation];
  }
  const bool above_is_nearer = above != pieces_.end() && address >= below->second.end &&
                               above->first - address <= address - below->second.end;
  return &allocations_[above_is_nearer ? above->second.allocation : below->second.allocation];
}

std::vector<const Allocation*> AllocationMap::last_within(Range range) const {
  std::vector<const Allocation*> found;
  auto piece = pieces_.upper_bound(range.begin);
  if (piece != pieces_.begin()) --piece;
  for (; piece != pieces_.end() && piece->first < range.end(); ++piece) {
    if (piece->second.end > range.begin) found.push_back(&allocations_[piece->second.allocation]);
  }
  return found;
}

}  // namespace culprit
