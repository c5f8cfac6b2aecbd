#include "interpose/pools/nvtx_regions.h"

#include <cstdint>

#include "base/search.h"

namespace culprit {
namespace {

// The highest handle that the index has under the key, or zero.
template <class Key>
uintptr_t latest(const std::set<std::pair<Key, uintptr_t>>& index, Key key) {
  const auto* entry = last_up_to(index, std::pair<Key, uintptr_t>{key, UINTPTR_MAX});
  return entry != nullptr && entry->first == key ? entry->second : 0;
}

}  // namespace

std::vector<BlockReport> NvtxRegions::apply(const RegionCall& call) {
  const std::scoped_lock lock(mutex_);
  std::vector<BlockReport> reports;
  // A heap may lie in another's region, so several can start at one address. The latest is the innermost.
  const uintptr_t at_address = latest(by_address_, call.address);
  switch (call.action) {
    case RegionCall::Action::add:
      if (at_address != 0 && regions_.at(at_address).heap == call.heap) remove(at_address, reports);
      regions_[call.region] = {call.heap, call.address};
      by_address_.emplace(call.address, call.region);
      by_heap_.emplace(call.heap, call.region);
      set_size(call.region, call.size, reports);
      break;
    case RegionCall::Action::resize: set_size(at_address, call.size, reports); break;
    case RegionCall::Action::remove: remove(call.region != 0 ? call.region : at_address, reports); break;
    case RegionCall::Action::empty_heap:
      while (const uintptr_t handle = latest(by_heap_, call.heap)) remove(handle, reports);
      break;
  }
  return reports;
}

// An empty region is no block.
void NvtxRegions::set_size(uintptr_t handle, uint64_t size, std::vector<BlockReport>& reports) {
  using enum Block::Event;
  Region* region = value_at(regions_, handle);
  if (region == nullptr || region->size == size || region->address == nullptr ||
      (region->heap & RegionCall::layout_heap) != 0) {
    return;
  }
  const uint64_t before = std::exchange(region->size, size);
  if (size == 0) {
    reports.push_back({freed, Pool::nvtx, region->address, before});
  } else {
    reports.push_back({before == 0 ? made : resized, Pool::nvtx, region->address, size});
  }
}

void NvtxRegions::remove(uintptr_t handle, std::vector<BlockReport>& reports) {
  set_size(handle, 0, reports);
  if (const auto node = regions_.extract(handle)) {
    by_address_.erase({node.mapped().address, handle});
    by_heap_.erase({node.mapped().heap, handle});
  }
}

}  // namespace culprit
