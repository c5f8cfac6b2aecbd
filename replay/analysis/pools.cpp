#include "replay/analysis/pools.h"

#include <algorithm>
#include <set>

#include "replay/model/territories.h"

namespace culprit {
namespace {

constexpr uint64_t smallest_pool = uint64_t{1} << 20;
constexpr uint64_t block_alignment = 256;

bool may_be_pool(const Allocation& allocation) {
  return allocation.range.size >= smallest_pool && !is_host_memory(allocation.kind) &&
         allocation.pool.value_or(Pool::pytorch_rounded) == Pool::pytorch_rounded;
}

// Equal steps over most of it.
bool is_sliced(const Allocation& allocation, const std::set<Address>& places) {
  const uint64_t step = *std::next(places.begin()) - *places.begin();
  const auto is_uneven = [&](Address one, Address next) { return next - one != step; };
  return std::ranges::adjacent_find(places, is_uneven) == places.end() &&
         2 * step * places.size() > allocation.range.size;
}

}  // namespace

std::vector<OpId> find_pools(const Model& model, const Footprints& footprints) {
  std::map<const Allocation*, std::set<Address>> places;
  std::set<const Allocation*> used_whole;
  for (const Operation& operation : model.operations()) {
    // A pool too may be cleared at once, or restored from a snapshot.
    if (!model.runs(operation.id) || !model.trace().is_programs_work(operation)) continue;
    const Tenants::View allocations = model.memory().allocations().before(operation.id);
    for (const Address pointer : pointers_of(operation)) {
      const Allocation* allocation =
          pointer.value % block_alignment == 0 ? allocations.last_at(pointer) : nullptr;
      if (allocation != nullptr && may_be_pool(*allocation)) places[allocation].insert(pointer);
    }
    for (const auto& [span, kind] :
         operation.is<Memset>() ? std::vector<Access>{} : footprints.accesses_of(model, operation)) {
      const Allocation* allocation =
          2 * span.range.size >= smallest_pool ? allocations.last_at(span.range.begin) : nullptr;
      if (allocation != nullptr && !is_assumed(kind) && 2 * span.range.size > allocation->range.size)
        used_whole.insert(allocation);
    }
  }
  std::vector<OpId> pools;
  for (const auto& [allocation, seen] : places) {
    const bool is_one_array =
        seen.size() < 2 || used_whole.contains(allocation) || is_sliced(*allocation, seen);
    if (allocation->pool || !is_one_array) pools.push_back(allocation->made_by);
  }
  return pools;
}

std::vector<OpId> private_pools_used_outside_graphs(const Model& model) {
  if (std::ranges::none_of(model.allocations(), is_private_to_graphs)) return {};
  std::set<OpId> used;
  for (const Operation& operation : model.operations()) {
    const Tenants::View allocations = model.memory().allocations().before(operation.id);
    for (const Address pointer : operation.in_graph ? std::vector<Address>{} : pointers_of(operation)) {
      const Allocation* allocation = allocations.live_at(pointer);
      if (allocation != nullptr && is_private_to_graphs(*allocation)) used.insert(allocation->made_by);
    }
  }
  return {used.begin(), used.end()};
}

}  // namespace culprit
