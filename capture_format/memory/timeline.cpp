#include "capture_format/memory/timeline.h"

#include <algorithm>
#include <set>

#include "base/search.h"

namespace culprit {

Tenants::View::View(const Tenants& tenants, OpId before)
    : tenants_(&tenants), live_(tenants.live_.before(before)), freed_(tenants.freed_.before(before)) {}

Holding Tenants::View::holding(const AddressHistory::Piece* piece) const {
  return piece != nullptr ? Holding{piece->range, &tenants_->all_[piece->owner]} : Holding{};
}

const Allocation* Tenants::View::live_at(Address address) const {
  return holding(tenants_->live_.at(live_, address)).owner;
}

const Allocation* Tenants::View::freed_at(Address address) const {
  return holding(tenants_->freed_.at(freed_, address)).owner;
}

const Allocation* Tenants::View::last_at(Address address) const {
  const Allocation* live = live_at(address);
  return live != nullptr ? live : freed_at(address);
}

std::vector<Holding> Tenants::View::within(Range range, bool live, bool freed) const {
  std::vector<AddressHistory::Piece> pieces;
  if (live) tenants_->live_.add_within(live_, range, pieces);
  if (freed) tenants_->freed_.add_within(freed_, range, pieces);
  std::vector<Holding> found;
  found.reserve(pieces.size());
  for (const AddressHistory::Piece& piece : pieces) found.push_back(holding(&piece));
  std::ranges::sort(found, {}, [](const Holding& held) { return held.range.begin; });
  return found;
}

std::vector<Holding> Tenants::View::live_within(Range range) const { return within(range, true, false); }
std::vector<Holding> Tenants::View::freed_within(Range range) const { return within(range, false, true); }
std::vector<Holding> Tenants::View::last_within(Range range) const { return within(range, true, true); }

std::pair<Holding, Holding> Tenants::View::live_around(Address address) const {
  const auto [below, above] = tenants_->live_.around(live_, address);
  return {holding(below), holding(above)};
}

std::pair<Holding, Holding> Tenants::View::freed_around(Address address) const {
  const auto [below, above] = tenants_->freed_.around(freed_, address);
  return {holding(below), holding(above)};
}

const Allocation* Tenants::View::nearest_live(Address address) const {
  const auto [below, above] = live_around(address);
  const bool above_is_nearer = !below || (above && address >= below.range.end() &&
                                          above.range.begin - address <= address - below.range.end());
  return above_is_nearer ? above.owner : below.owner;
}

const Allocation* Tenants::made_by(OpId operation) const {
  const Allocation* found = last_up_to(all_, operation, &Allocation::made_by);
  return found != nullptr && found->made_by == operation ? found : nullptr;
}

void Tenants::add(const Allocation& allocation) {
  freed_.erase(allocation.made_by, allocation.range);
  live_.assign(allocation.made_by, allocation.range, all_.size());
  all_.push_back(allocation);
}

void Tenants::end(OpId operation, size_t index) {
  Allocation& allocation = all_[index];
  if (allocation.ended_by) return;
  allocation.ended_by = operation;
  if (!allocation.released_by) allocation.released_by = operation;
  for (const auto [range, owner] : live_.latest_within(allocation.range)) {
    if (owner != index) continue;
    if (const size_t* host = value_at(hosts_, index); host != nullptr && !all_[*host].ended_by) {
      live_.assign(operation, range, *host);
      continue;
    }
    live_.erase(operation, range);
    freed_.assign(operation, range, index);
  }
}

MemoryTimeline::MemoryTimeline(std::span<const Operation> operations) {
  std::set<Pool> unreadable;
  for (const Operation& operation : operations) {
    const auto* block = operation.as<Block>();
    if (block != nullptr && block->event == Block::Event::unknown_layout) unreadable.insert(block->pool);
  }
  LiveBlocks live_blocks;
  for (const Operation& operation : operations) {
    if (!operation.succeeded()) continue;
    if (const auto* alloc = operation.as<Alloc>(); alloc != nullptr && alloc->range.size != 0) {
      allocations_.add({.made_by = operation.id,
                        .kind = alloc->kind,
                        .range = alloc->range,
                        .context = operation.context});
      blocks_.freed_.erase(operation.id, alloc->range);
    } else if (const auto* freed = operation.as<Free>()) {
      free(operation, *freed);
    } else if (const auto* block = operation.as<Block>()) {
      // With some of its blocks missing, the rest would make live memory look free.
      if (!unreadable.contains(block->pool)) change_block(operation, *block, live_blocks);
      has_left_out_blocks_ |= unreadable.contains(block->pool) && block->event == Block::Event::made;
    } else if (const auto* global = operation.as<Global>(); global != nullptr && global->code) {
      variables_.add({.made_by = operation.id, .range = global->range, .context = operation.context});
    } else if (operation.is<ContextDestroy>()) {
      for (size_t index = 0; index < allocations_.all_.size(); ++index) {
        const Allocation& allocation = allocations_.all_[index];
        if (!allocation.ended_by && allocation.context == operation.context &&
            allocation.kind != MemoryKind::pool)
          end_allocation(operation.id, index, false);
      }
    }
  }
  for (Tenants* tenants : {&allocations_, &blocks_, &variables_}) {
    tenants->live_.finish();
    tenants->freed_.finish();
  }
}

void MemoryTimeline::free(const Operation& operation, const Free& free) {
  const auto pieces = allocations_.live_.latest_within({free.address, 1});
  // A server that sleeps unmaps the memory under its tensors, and maps it again later.
  if (!pieces.empty() && pieces.front().range.begin == free.address)
    end_allocation(operation.id, pieces.front().owner, free.unmaps);
}

void MemoryTimeline::end_allocation(OpId operation, size_t index, bool keeps_blocks) {
  allocations_.end(operation, index);
  if (keeps_blocks) return;
  for (const auto& piece : blocks_.live_.latest_within(allocations_.all_[index].range))
    blocks_.end(operation, piece.owner);
}

void MemoryTimeline::change_block(const Operation& operation, const Block& block, LiveBlocks& live) {
  const std::pair key(block.pool, block.range.begin);
  const auto [first, after] = live.equal_range(key);
  if (first != after) {
    const auto known = std::prev(after);
    if (block.event == Block::Event::held_back) {
      blocks_.all_[known->second].released_by = operation.id;
    } else if (block.event != Block::Event::made || block.pool != Pool::nvtx) {
      blocks_.end(operation.id, live.extract(known).mapped());
    }
  }
  if (block.event == Block::Event::held_back || block.event == Block::Event::freed || block.range.size == 0)
    return;
  live.emplace(key, blocks_.all_.size());
  add_block(operation, block);
}

void MemoryTimeline::add_block(const Operation& operation, const Block& block) {
  for (const auto& piece : blocks_.live_.latest_within(block.range)) {
    const Allocation& earlier = blocks_.all_[piece.owner];
    // A pool never gives out the same bytes twice, so it has taken the earlier block back unseen. But one
    // pool may be carved out of another's block, and NVTX's heaps may nest.
    if (earlier.pool == block.pool && block.pool != Pool::nvtx) {
      blocks_.end(operation.id, piece.owner);
    } else if (earlier.range.begin <= block.range.begin && block.range.end() <= earlier.range.end()) {
      blocks_.hosts_[blocks_.all_.size()] = piece.owner;
    }
  }
  Allocation made{.made_by = operation.id,
                  .range = block.range,
                  .pool = block.pool,
                  .for_graph = block.for_graph,
                  .stream = block.stream};
  for (const auto& piece : allocations_.live_.latest_within(block.range)) {
    Allocation& under = allocations_.all_[piece.owner];
    made.kind = under.kind;
    made.context = under.context;
    if (!under.pool) under.pool = block.pool;
    under.for_graph |= block.for_graph;
    // PyTorch gives a private pool segments of its own, and older releases do not say which blocks are in
    // one.
    made.for_graph |= under.for_graph && block.pool == Pool::pytorch;
  }
  blocks_.add(made);
}

const Allocation* MemoryTimeline::made_by(OpId operation) const {
  const Allocation* block = blocks_.made_by(operation);
  return block != nullptr ? block : allocations_.made_by(operation);
}

const Allocation* MemoryTimeline::owner_before(OpId operation, Address address) const {
  const Allocation* block = blocks_.before(operation).live_at(address);
  return block != nullptr ? block : allocations_.before(operation).last_at(address);
}

}  // namespace culprit
