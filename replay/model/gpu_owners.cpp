#include "replay/model/gpu_owners.h"

#include "base/search.h"

namespace culprit {

GpuOwners::GpuOwners(const Trace& trace) : memory_(trace.operations) {
  std::map<decltype(Gpu::uuid), const Gpu*> by_uuid;
  for (const auto& [id, context] : trace.contexts)
    gpus_[id] = by_uuid.try_emplace(context.gpu.uuid, &context.gpu).first->second;
}

const Gpu* GpuOwners::of(ContextId context) const {
  const auto* gpu = value_at(gpus_, context);
  return gpu != nullptr ? *gpu : nullptr;
}

const Gpu* GpuOwners::of(OpId user, Address address) const {
  const Allocation* holder = memory_.variables().before(user).live_at(address);
  if (holder == nullptr) holder = memory_.allocations().before(user).last_at(address);
  return holder != nullptr && is_device_memory(holder->kind) ? of(holder->context) : nullptr;
}

const Gpu* GpuOwners::of(OpId user, const Region& region) const {
  return region.on_device() && region.bytes() != 0 ? of(user, region.address) : nullptr;
}

std::pair<const Gpu*, const Gpu*> GpuOwners::of(const Operation& copy, const Transfer& transfer) const {
  const Gpu* from = of(copy.id, transfer.from);
  const Gpu* to = of(copy.id, transfer.to);
  if (from == nullptr) from = to != nullptr ? to : of(copy.context);
  return {from, to != nullptr ? to : from};
}

const Gpu* GpuOwners::of(const Operation& operation) const {
  if (const auto* block = operation.as<Block>()) return of(operation.id, block->range.begin);
  if (const auto* alloc = operation.as<Alloc>(); alloc != nullptr && !is_device_memory(alloc->kind))
    return nullptr;
  const auto* memset = operation.as<Memset>();
  const Gpu* target = memset != nullptr ? of(operation.id, memset->to) : nullptr;
  return target != nullptr ? target : of(operation.context);
}

}  // namespace culprit
