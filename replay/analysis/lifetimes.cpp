#include "replay/analysis/lifetimes.h"

namespace culprit {

LifetimeFinder::LifetimeFinder(const Model& model, const AllocationMap& memory, SuspectList& suspects)
    : model_(model), memory_(memory), suspects_(suspects) {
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

void LifetimeFinder::add(const Operation& operation, std::span<const Access> accesses) {
  if (const auto* alloc = operation.as<Alloc>()) dead_.erase({alloc->range});
  if (const auto* global = operation.as<Global>()) dead_.erase({global->range});
  if (const auto* freed = operation.as<Free>()) free(operation, *freed);

  find_stray(operation, accesses);
  for (const Access& access : accesses) {
    if (access.kind == AccessKind::assumed_write) continue;
    for (const Allocation* allocation : memory_.last_within(access.span.range)) {
      const auto common = intersection(access.span, {allocation->range});
      if (common && !allocation->freed_by) use(operation, {*common, access.kind}, *allocation);
    }
  }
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
  const Allocation* allocation = memory_.last_at(free.address);
  if (allocation == nullptr || allocation->freed_by) return;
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

void LifetimeFinder::find_stray(const Operation& operation, std::span<const Access> accesses) {
  // A stray write says more than the read that went with it.
  for (const AccessKind kind : {AccessKind::write, AccessKind::atomic, AccessKind::read}) {
    std::vector<Span> bytes;
    for (const Access& access : accesses) {
      if (access.kind == kind) {
        dead_.for_each(access.span, [&](const Span& common, bool) { bytes.push_back(common); });
      }
    }
    if (bytes.empty()) continue;
    suspects_.add(classify_stray(operation, accesses, kind, std::move(bytes)));
    return;
  }
}

Suspect LifetimeFinder::classify_stray(const Operation& operation, std::span<const Access> accesses,
                                       AccessKind kind, std::vector<Span> bytes) const {
  Suspect suspect{.kind = FindingKind::out_of_bounds,
                  .operation = operation.id,
                  .access = kind,
                  .bytes = std::move(bytes),
                  .seen = true};
  const Address address = suspect.first_byte();
  const Allocation* former = memory_.last_at(address);
  const Allocation* nearest = memory_.nearest_live(address);

  // Running off the end of a live allocation is an overrun, whatever lay beyond it once.
  const bool runs_on =
      nearest != nullptr && address == nearest->range.end() &&
      std::ranges::any_of(accesses, [&](const Access& access) {
        return access.kind == kind && intersection(access.span, {{Address{address.value - 1}, 1}});
      });
  const auto* launch = operation.as<Launch>();
  const bool given = former != nullptr && launch != nullptr &&
                     std::ranges::any_of(argument_words(*launch),
                                         [&](Address word) { return former->range.contains(word); });
  if (former != nullptr && former->freed_by && (given || !runs_on)) {
    suspect.kind = FindingKind::use_after_free;
    suspect.other = former->freed_by;
    suspect.allocation = former->made_by;
  } else if (nearest != nullptr) {
    suspect.allocation = nearest->made_by;
  } else {
    suspect.kind = FindingKind::invalid_pointer;
  }
  return suspect;
}

}  // namespace culprit
