#include "replay/analysis/lifetimes.h"

#include "replay/analysis/bounds.h"

namespace culprit {
namespace {

constexpr uint64_t allocation_alignment = 256;

}  // namespace

LifetimeFinder::LifetimeFinder(const Model& model, SuspectList& suspects)
    : model_(model), allocations_(model.memory().allocations()), suspects_(suspects) {
  for (const Allocation& allocation : model.allocations()) {
    if (allocation.kind != MemoryKind::registered) {
      dead_.assign({rounded_out(allocation.range, gpu_page_size)}, true);
    }
  }
  // Kernels use a module's variable before the program asks where it is.
  for (const Operation& operation : model.operations()) {
    if (const auto* global = operation.as<Global>()) dead_.erase({global->range});
  }
}

bool LifetimeFinder::add(const Operation& operation, std::span<const Access> accesses) {
  if (const auto* alloc = operation.as<Alloc>()) dead_.erase({alloc->range});
  if (const auto* global = operation.as<Global>()) dead_.erase({global->range});
  if (const auto* freed = operation.as<Free>()) free(operation, *freed);

  if (accesses.empty()) return false;

  const bool strays = find_stray(operation, accesses);
  const Tenants::View memory = allocations_.before(operation.id);
  Holding latest;
  for (const Access& access : accesses) {
    const Range range = access.span.range;
    // One use of each allocation is enough, and a scattered footprint has many.
    if (access.kind == AccessKind::assumed_write ||
        (latest.range.contains(range.begin) && range.end() <= latest.range.end()))
      continue;
    for (const Holding held : memory.live_within(range)) {
      const auto common = intersection(access.span, {held.range});
      if (!common) continue;
      use(operation, {*common, access.kind}, *held.owner);
      latest = held;
    }
  }
  return strays;
}

void LifetimeFinder::use(const Operation& operation, const Access& access, const Allocation& allocation) {
  if (is_host_memory(allocation.kind)) return;
  Use& last = last_uses_[allocation.made_by][operation.stream];
  if (last.operation == operation.id) return;
  last = {operation.id, access};
  if (is_queued(model_.trace()[allocation.made_by]) &&
      !model_.precedence().ordered(allocation.made_by, operation.id)) {
    suspects_.add({FindingKind::race,
                   operation.id,
                   access.kind,
                   allocation.made_by,
                   AccessKind::write,
                   allocation.made_by,
                   {access.span}});
  }
}

void LifetimeFinder::free(const Operation& operation, const Free& free) {
  const Allocation* allocation = allocations_.before(operation.id).live_at(free.address);
  if (allocation == nullptr) return;
  dead_.assign({allocation->range}, true);
  const auto uses = last_uses_.extract(allocation->made_by);
  if (!uses) return;
  for (const auto& [stream, use] : uses.mapped()) {
    if (model_.precedence().ordered(use.operation, operation.id)) continue;
    suspects_.add({FindingKind::use_after_free,
                   use.operation,
                   use.access.kind,
                   operation.id,
                   AccessKind::write,
                   allocation->made_by,
                   {use.access.span}});
  }
}

bool LifetimeFinder::find_stray(const Operation& operation, std::span<const Access> accesses) {
  // A stray write says more than the read that went with it.
  for (const AccessKind kind : {AccessKind::write, AccessKind::atomic, AccessKind::read}) {
    std::vector<Span> bytes;
    for (const Access& access : accesses) {
      if (access.kind == kind) {
        dead_.for_each(access.span, [&](const Span& common, bool) { bytes.push_back(common); });
      }
    }
    std::erase_if(bytes, [&](const Span& stray) {
      const Allocation* below = allocations_.before(operation.id).live_around(stray.first()).first.owner;
      const auto word = below != nullptr && stray.range.size < sizeof(uint32_t)
                            ? rest_of_atomic_word(*below, accesses)
                            : std::nullopt;
      return word && word->range.contains(stray.last());
    });
    if (bytes.empty()) continue;
    suspects_.add(classify_stray(operation, accesses, kind, std::move(bytes)));
    return true;
  }
  return false;
}

Suspect LifetimeFinder::classify_stray(const Operation& operation, std::span<const Access> accesses,
                                       AccessKind kind, std::vector<Span> bytes) const {
  Suspect suspect{.kind = FindingKind::out_of_bounds,
                  .operation = operation.id,
                  .access = kind,
                  .bytes = std::move(bytes),
                  .seen = true};
  const Address address = suspect.first_byte();
  const Tenants::View memory = allocations_.before(operation.id);
  const Allocation* former = memory.freed_at(address);
  const Allocation* nearest = memory.nearest_live(address);

  // An access just past a live allocation that the operation uses is an overrun, whatever lay there once,
  // unless the operation was given a pointer to that.
  const auto uses_nearest = [&](const Access& access) {
    return intersection(access.span, {nearest->range}).has_value();
  };
  const bool runs_on = nearest != nullptr && address >= nearest->range.end() &&
                       address - nearest->range.end() < allocation_alignment &&
                       std::ranges::any_of(accesses, uses_nearest);
  const auto is_given = [&](Address pointer) {
    // One past the end is an iterator, unless a buffer may begin there.
    const bool is_end =
        nearest != nullptr && pointer == nearest->range.end() && pointer != former->range.begin;
    return !is_end && memory.freed_at(pointer) == former;
  };
  if (former != nullptr && (!runs_on || std::ranges::any_of(pointers_of(operation), is_given))) {
    suspect.kind = FindingKind::use_after_free;
    suspect.other = former->ended_by;
    suspect.allocation = former->made_by;
  } else if (nearest != nullptr) {
    suspect.allocation = nearest->made_by;
  } else {
    suspect.kind = FindingKind::invalid_pointer;
  }
  return suspect;
}

}  // namespace culprit
