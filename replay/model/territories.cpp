#include "replay/model/territories.h"

#include <algorithm>

namespace culprit {
namespace {

Address padded_end(const Allocation& block) {
  uint64_t alignment = 1;
  if (block.pool == Pool::pytorch || block.pool == Pool::cupy) alignment = 512;
  if (block.pool == Pool::rmm) alignment = 256;
  // An allocator of the user's own may lie under the pool, and pack more tightly.
  return block.range.begin.value % alignment == 0 ? rounded_out(block.range, alignment).end()
                                                  : block.range.end();
}

Range between(Address begin, Address end) { return {begin, end - begin}; }

}  // namespace

bool Territory::is_led_to_by(Address pointer) const {
  if (kind == Kind::gap || owner == nullptr) return range.contains(pointer);
  return owner->range.begin <= pointer && pointer < padded_end(*owner);
}

bool Territory::is_nobodys() const {
  return kind == Kind::padding || (kind == Kind::gap && owner->pool && shows_every_block(*owner->pool));
}

Territories::Territories(const Model& model, const Operation& operation)
    : trace_(model.trace()),
      allocations_(model.memory().allocations().before(operation.id)),
      blocks_(model.memory().blocks().before(operation.id)) {
  if (operation.captured_before)
    blocks_when_captured_ = model.memory().blocks().before(operation.captured_before);
}

Territory Territories::at(Address address) const {
  using enum Territory::Kind;
  const auto [held, next] = allocations_.live_around(address);
  if (!held || !held.range.contains(address))
    return {unjudged, between(address, next ? next.range.begin : Address{UINT64_MAX})};

  const Allocation& allocation = *held.owner;
  const Territory whole{unjudged, held.range, &allocation};
  const bool is_mapping = trace_.api_name(trace_[allocation.made_by]) == "cuMemMap";
  if (is_host_memory(allocation.kind)) return whole;
  if (allocation.pool.value_or(Pool::pytorch_rounded) == Pool::pytorch_rounded)
    return is_mapping ? whole : Territory{owned, held.range, &allocation};
  const bool is_private = is_private_to_graphs(allocation);
  if (is_private && !blocks_when_captured_) return whole;

  const auto [below, above] = (is_private ? *blocks_when_captured_ : blocks_).live_around(address);
  if (below && below.range.contains(address)) return {owned, below.range, below.owner};
  const Address end = above ? std::min(above.range.begin, held.range.end()) : held.range.end();
  Address begin = held.range.begin;
  if (below && below.range.end() > begin) {
    const bool ends_there = below.range.end() == below.owner->range.end();
    begin = ends_there ? std::min(padded_end(*below.owner), end) : below.range.end();
    if (address < begin) return {padding, between(below.range.end(), begin), below.owner};
  }
  if (trace_.starts_from_snapshot) {
    // Blocks from before it are not in the trace, so only what has been freed since is known to be free.
    const auto [freed, next_freed] = blocks_.freed_around(address);
    if (!freed || !freed.range.contains(address))
      return {unjudged, between(address, next_freed ? std::min(end, next_freed.range.begin) : end),
              &allocation};
    return {gap, between(std::max(begin, freed.range.begin), std::min(end, freed.range.end())), &allocation};
  }
  // A temporary that the recorder did not see may go on into the next mapping.
  return {is_mapping && !shows_every_block(*allocation.pool) ? unjudged : gap, between(begin, end),
          &allocation};
}

bool shows_every_block(Pool pool) {
  return pool == Pool::pytorch || pool == Pool::cupy || pool == Pool::nvtx;
}

// A graph's block may be made again over what an earlier launch of the graph has left there.
const Allocation* unwritten_block_made_by(const Model& model, const Operation& operation) {
  const auto* body = operation.as<Block>();
  if (body == nullptr || body->event != Block::Event::made || body->pool == Pool::pytorch_rounded)
    return nullptr;
  const Allocation* block = model.memory().blocks().made_by(operation.id);
  // With no context, it lies in none of the trace's allocations.
  return block != nullptr && !block->for_graph && block->context && is_device_memory(block->kind) ? block
                                                                                                  : nullptr;
}

std::vector<Address> pointers_of(const Operation& operation) {
  if (const auto* launch = operation.as<Launch>()) return argument_words(*launch);
  if (const auto* memset = operation.as<Memset>()) return {memset->to.address};
  std::vector<Address> pointers;
  if (const auto* copy = operation.as<Copy>()) {
    for (const Transfer& transfer : copy->transfers)
      pointers.insert(pointers.end(), {transfer.from.address, transfer.to.address});
  }
  return pointers;
}

}  // namespace culprit
