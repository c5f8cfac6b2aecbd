#include "replay/reduce/slice.h"

#include <ranges>

#include "base/error.h"
#include "replay/model/territories.h"

namespace culprit {
namespace {

// What memory holds just before an operation.
class WrittenMemory {
 public:
  WrittenMemory(const Model& model, const Footprints& footprints, OpId before)
      : allocations_(model.memory().allocations().before(before)),
        variables_(model.memory().variables().before(before)) {
    for (const Operation& operation : model.operations().first(before.value - 1)) {
      if (!model.runs(operation.id)) continue;
      if (const auto* alloc = operation.as<Alloc>()) {
        host_can_write(alloc->kind) ? bytes_.assign({alloc->range}, true) : bytes_.erase({alloc->range});
      } else if (const auto* global = operation.as<Global>(); global != nullptr && global->code) {
        bytes_.assign({global->range}, true);
      } else if (const Allocation* block = unwritten_block_made_by(model, operation)) {
        bytes_.erase({block->range});
      }
      for (const Access& access : footprints.accesses_of(model, operation)) {
        if (writes(access.kind) || is_assumed(access.kind)) bytes_.assign(access.span, true);
      }
    }
  }

  // Calls visit(owner, bytes) for the written parts that are in live memory.
  void for_each(const Span& wanted, const auto& visit) const {
    const auto within = [&](Range owner) {
      if (const auto inside = intersection(wanted, {owner}))
        bytes_.for_each(*inside, [&](const Span& part, bool) { visit(owner, part); });
    };
    for (const Holding allocation : allocations_.live_within(wanted.range)) within(allocation.range);
    for (const Holding variable : variables_.live_within(wanted.range)) within(variable.range);
  }

 private:
  Tenants::View allocations_;
  Tenants::View variables_;
  SpanMap<bool> bytes_;
};

}  // namespace

Slice slice_for(const Model& model, const Footprints& footprints, const Finding& finding,
                std::span<const OpId> faulting) {
  const Trace& trace = model.trace();
  Slice slice;
  std::set<OpId> needed(faulting.begin(), faulting.end());
  for (const Involved& involved : finding.operations) {
    if (!model.runs(involved.operation)) continue;
    if (trace[involved.operation].is<Alloc, Free, Block>()) slice.setting.insert(involved.operation);
    if (is_essential(involved.role)) needed.insert(involved.operation);
  }
  std::erase_if(needed, [&](OpId id) { return !is_work(trace[id]); });
  if (needed.empty()) throw CannotTell("the finding names no kernel, copy or memset to keep");
  slice.needed.assign(needed.begin(), needed.end());
  slice.start = slice.needed.front();

  // A later write does not hide an earlier one, since the bug may be in their order.
  SpanMap<bool> wanted;
  for (const Operation& operation :
       model.operations().first(slice.needed.back().value).subspan(slice.start.value - 1) |
           std::views::reverse) {
    if (!model.runs(operation.id)) continue;
    std::vector<Access> accesses = footprints.accesses_of(model, operation);
    if (const auto* write = operation.as<HostWrite>()) {
      for (const SavedPiece& piece : write->changed)
        accesses.push_back({{{piece.address, trace.blobs.size_of(piece.contents)}}, AccessKind::write});
    }
    if (!needed.contains(operation.id)) {
      if (std::ranges::none_of(accesses, [&](const Access& access) {
            return writes(access.kind) && wanted.has_any(access.span);
          }))
        continue;
      slice.optional.push_back(operation.id);
    }
    for (const Access& access : accesses) {
      if (reads(access.kind)) wanted.assign(access.span, true);
    }
  }
  std::ranges::reverse(slice.optional);
  return slice;
}

Inputs inputs_of(const Model& model, const Footprints& footprints, OpId start, std::span<const OpId> work) {
  const WrittenMemory memory(model, footprints, start);
  Inputs inputs;
  std::map<Address, std::vector<Range>> by_owner;
  for (const OpId id : work) {
    for (const Access& access : footprints.accesses_of(model, model.trace()[id])) {
      if (!reads(access.kind)) continue;
      memory.for_each(access.span, [&](Range owner, const Span& part) {
        inputs.bytes.assign(part, true);
        by_owner[owner.begin].push_back(part.range);
      });
    }
  }
  for (auto& [owner, ranges] : by_owner)
    std::ranges::move(joined(std::move(ranges)), std::back_inserter(inputs.ranges));
  return inputs;
}

}  // namespace culprit
