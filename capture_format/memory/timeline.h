#pragma once

#include <span>
#include <vector>

#include "capture_format/memory/address_history.h"
#include "capture_format/operation.h"

namespace culprit {

// One of CUDA's allocations, a pool's block or a module's variable, over its whole life.
struct Allocation {
  OpId made_by;
  // The program's free, and the operation with which that was complete. They differ only where a pool held a
  // block back, and are none if the trace ends first.
  OpId released_by;
  OpId ended_by;
  // For a block, that of the memory under it.
  MemoryKind kind{};
  Range range;
  ContextId context;

  // A block's pool. For one of CUDA's allocations, the pool that carves blocks out of it, if any.
  std::optional<Pool> pool;
  // The block was made for a graph; or the allocation holds such a block.
  bool for_graph = false;
  StreamId stream;

  bool is_live_before(OpId operation) const {
    return made_by < operation && (!ended_by || ended_by >= operation);
  }
};

// The part of an allocation that nothing later has taken over.
struct Holding {
  Range range;
  const Allocation* owner = nullptr;

  explicit operator bool() const { return owner != nullptr; }
};

// All the allocations of one level, of which at most one holds an address at a time.
class Tenants {
 public:
  // They stand as they did just before one operation.
  class View {
   public:
    View(const Tenants& tenants, OpId before);

    const Allocation* live_at(Address address) const;
    // Null if the address is live, or nothing ever held it.
    const Allocation* freed_at(Address address) const;
    const Allocation* last_at(Address address) const;

    // These three are sorted by address.
    std::vector<Holding> live_within(Range range) const;
    std::vector<Holding> freed_within(Range range) const;
    std::vector<Holding> last_within(Range range) const;

    // The last one that begins at or below the address, and the first that begins above it.
    std::pair<Holding, Holding> live_around(Address address) const;
    std::pair<Holding, Holding> freed_around(Address address) const;
    // The live one with a byte closest to the address; null if none is live.
    const Allocation* nearest_live(Address address) const;

   private:
    Holding holding(const AddressHistory::Piece* piece) const;
    std::vector<Holding> within(Range range, bool live, bool freed) const;

    const Tenants* tenants_;
    AddressHistory::Version live_;
    AddressHistory::Version freed_;
  };

  View before(OpId operation) const { return {*this, operation}; }
  // In the order of `made_by`.
  std::span<const Allocation> all() const { return all_; }
  // Null if the operation made none of these.
  const Allocation* made_by(OpId operation) const;

 private:
  friend class MemoryTimeline;

  void add(const Allocation& allocation);
  void end(OpId operation, size_t index);

  std::vector<Allocation> all_;
  // For a block that was carved out of another, that other.
  std::map<size_t, size_t> hosts_;
  AddressHistory live_;
  AddressHistory freed_;
};

// What every address was at every moment of a trace, in the order of issue.
class MemoryTimeline {
 public:
  explicit MemoryTimeline(std::span<const Operation> operations);

  const Tenants& allocations() const { return allocations_; }
  // They lie within the allocations.
  const Tenants& blocks() const { return blocks_; }
  // Those whose place the program asked for.
  const Tenants& variables() const { return variables_; }

  // Whether the recorder lost track of a pool after it had recorded some of its blocks.
  bool has_left_out_blocks() const { return has_left_out_blocks_; }

  // The allocation or block that the operation made; null if it made neither.
  const Allocation* made_by(OpId operation) const;
  // The block that held the address just before the operation, or else the allocation; null if neither did.
  const Allocation* owner_before(OpId operation, Address address) const;

 private:
  // Of those that begin at one address, the innermost is the last.
  using LiveBlocks = std::multimap<std::pair<Pool, Address>, size_t>;

  void free(const Operation& operation, const Free& free);
  void end_allocation(OpId operation, size_t index, bool keeps_blocks);
  void change_block(const Operation& operation, const Block& block, LiveBlocks& live);
  void add_block(const Operation& operation, const Block& block);

  Tenants allocations_;
  Tenants blocks_;
  Tenants variables_;
  bool has_left_out_blocks_ = false;
};

}  // namespace culprit
