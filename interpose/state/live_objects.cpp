#include "interpose/state/live_objects.h"

#include "base/search.h"

namespace culprit {
namespace {

constexpr size_t failed_allocations_kept = 4;

uint64_t device_bytes_of(const Operation& creation) {
  const auto* alloc = creation.as<Alloc>();
  return alloc != nullptr && is_device_memory(alloc->kind) ? alloc->range.size : 0;
}

}  // namespace

void LiveObjects::add(const Operation& creation) {
  std::pair<Kind, uint64_t> key{Kind::stream, creation.stream.value};
  if (const auto* alloc = creation.as<Alloc>()) key = {Kind::allocation, alloc->range.begin.value};
  if (const auto* call = creation.as<EventCall>()) key = {Kind::event, call->event.value};
  if (const auto* global = creation.as<Global>()) key = {Kind::global, global->range.begin.value};
  if (const auto* set = creation.as<SetLimit>()) key = {Kind::limit, set->limit};
  if (const auto* block = creation.as<Block>())
    key = {Kind::unknown_pool, static_cast<uint64_t>(block->pool)};
  const std::scoped_lock lock(mutex_);
  Operation& kept = objects_[key];
  device_bytes_ += device_bytes_of(creation) - device_bytes_of(kept);
  kept = creation;
}

void LiveObjects::add_failed_allocation(const Operation& failure) {
  const std::scoped_lock lock(mutex_);
  if (failed_allocations_.size() == failed_allocations_kept) failed_allocations_.pop_front();
  failed_allocations_.push_back(failure);
}

std::optional<Operation> LiveObjects::remove(Kind kind, uint64_t key) {
  const std::scoped_lock lock(mutex_);
  auto object = objects_.extract({kind, key});
  if (!object) return std::nullopt;
  device_bytes_ -= device_bytes_of(object.mapped());
  return std::move(object.mapped());
}

void LiveObjects::remove_all(ContextId context) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(objects_, [&](const auto& object) {
    const auto* alloc = object.second.template as<Alloc>();
    const bool ends =
        object.second.context == context && (alloc == nullptr || alloc->kind != MemoryKind::pool);
    if (ends) device_bytes_ -= device_bytes_of(object.second);
    return ends;
  });
}

std::optional<LiveObjects::Holder> LiveObjects::holder_of(Address address) {
  const std::scoped_lock lock(mutex_);
  const auto* last = last_up_to(objects_, {Kind::allocation, address.value});
  const auto* alloc = last != nullptr ? last->second.as<Alloc>() : nullptr;
  if (alloc == nullptr || !alloc->range.contains(address)) return std::nullopt;
  return Holder{alloc->kind, last->second.context};
}

void LiveObjects::for_each(const std::function<void(const Operation&)>& visit) {
  const std::scoped_lock lock(mutex_);
  for (const Operation& failure : failed_allocations_) visit(failure);
  for (const auto& [key, creation] : objects_) visit(creation);
}

}  // namespace culprit
