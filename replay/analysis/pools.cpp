#include "replay/analysis/pools.h"

#include <set>

namespace culprit {
namespace {

constexpr uint64_t smallest_pool = uint64_t{1} << 20;
constexpr uint64_t block_alignment = 256;
constexpr size_t fewest_blocks = 2;

std::vector<Address> pointers_in(const Operation& operation) {
  if (const auto* launch = operation.as<Launch>()) return argument_words(*launch);
  if (const auto* memset = operation.as<Memset>()) return {memset->to.address};
  std::vector<Address> pointers;
  if (const auto* copy = operation.as<Copy>()) {
    for (const Transfer& transfer : copy->transfers) {
      pointers.insert(pointers.end(), {transfer.from.address, transfer.to.address});
    }
  }
  return pointers;
}

}  // namespace

std::vector<OpId> find_pools(const Model& model) {
  AllocationMap memory;
  std::map<OpId, std::set<Address>> blocks;
  for (const Operation& operation : model.operations()) {
    memory.apply(operation);
    for (const Address pointer : pointers_in(operation)) {
      const Allocation* allocation = pointer.value % block_alignment == 0 ? memory.last_at(pointer) : nullptr;
      if (allocation == nullptr || allocation->range.size < smallest_pool ||
          is_host_memory(allocation->kind)) {
        continue;
      }
      if (auto& seen = blocks[allocation->made_by]; seen.size() < fewest_blocks) seen.insert(pointer);
    }
  }
  std::vector<OpId> pools;
  for (const auto& [allocation, seen] : blocks) {
    if (seen.size() >= fewest_blocks) pools.push_back(allocation);
  }
  return pools;
}

}  // namespace culprit
