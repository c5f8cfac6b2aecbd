#pragma once

#include "replay/model/model.h"

namespace culprit {

// A stretch of addresses that is one thing to a bounds check.
struct Territory {
  enum class Kind {
    // Host memory, a module's variable, a mapping that may be part of a larger buffer, or nothing live.
    unjudged,
    // A live block, or an allocation that holds no blocks.
    owned,
    // From a live block's end up to its pool's alignment. It is never anybody's.
    padding,
    // Between a pool's live blocks.
    gap,
  };
  Kind kind{};
  Range range;
  // The block, or else the live allocation, if there is one.
  const Allocation* owner = nullptr;

  // Whether a pointer with this value gives the right to touch it.
  bool is_led_to_by(Address pointer) const;
  // Whether it is surely free. RMM's hook can be bypassed, as by Thrust's temporaries.
  bool is_nobodys() const;
};

// The territories as one operation finds them.
class Territories {
 public:
  Territories(const Model& model, const Operation& operation);

  Territory at(Address address) const;

  // Calls visit(territory, bytes) for each one that has bytes of the span, in order of address.
  void for_each(const Span& span, const auto& visit) {
    for (Address next = span.range.begin; next < span.range.end(); next = latest_.range.end()) {
      if (!latest_.range.contains(next)) latest_ = at(next);
      if (const auto bytes = intersection(span, {latest_.range})) visit(latest_, *bytes);
    }
  }

 private:
  const Trace& trace_;
  Tenants::View allocations_;
  Tenants::View blocks_;
  std::optional<Tenants::View> blocks_when_captured_;
  Territory latest_;
};

// Whether the recorder sees every block that the pool gives out, so that a freed one stays free until then.
bool shows_every_block(Pool pool);

// PyTorch frees and reuses such blocks while it captures. Its books on them hold only for that moment.
inline bool is_private_to_graphs(const Allocation& allocation) {
  return allocation.for_graph && allocation.pool == Pool::pytorch;
}

// The block that the operation made, if its bytes begin as unwritten. Null for any other.
const Allocation* unwritten_block_made_by(const Model& model, const Operation& operation);

// A launch's argument words, or the addresses that a copy or memset names.
std::vector<Address> pointers_of(const Operation& operation);

}  // namespace culprit
