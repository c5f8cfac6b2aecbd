#include "interpose/state/live_objects.h"

namespace culprit {

void LiveObjects::add(const Operation& creation) {
  std::pair<Kind, uint64_t> key{Kind::stream, creation.stream.value};
  if (const auto* alloc = creation.as<Alloc>()) key = {Kind::allocation, alloc->range.begin.value};
  if (const auto* call = creation.as<EventCall>()) key = {Kind::event, call->event.value};
  if (const auto* global = creation.as<Global>()) key = {Kind::global, global->range.begin.value};
  const std::scoped_lock lock(mutex_);
  objects_[key] = creation;
}

std::optional<Operation> LiveObjects::remove(Kind kind, uint64_t key) {
  const std::scoped_lock lock(mutex_);
  auto object = objects_.extract({kind, key});
  if (!object) return std::nullopt;
  return std::move(object.mapped());
}

void LiveObjects::remove_all(ContextId context) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(objects_, [&](const auto& object) {
    const auto* alloc = object.second.template as<Alloc>();
    return object.second.context == context && (alloc == nullptr || alloc->kind != MemoryKind::pool);
  });
}

void LiveObjects::open_segment_if_full(TraceWriter& writer) {
  if (!writer.segment_is_full()) return;
  const std::scoped_lock lock(mutex_);
  if (!writer.segment_is_full()) return;
  std::vector<const Operation*> live;
  live.reserve(objects_.size());
  for (const auto& [key, creation] : objects_) live.push_back(&creation);
  writer.open_segment(live);
}

}  // namespace culprit
