#include "replay/analysis/tensors.h"

#include <ranges>

namespace culprit {

void FreedTensorFinder::note_read(const Span& span) {
  auto tensor = live_.upper_bound(span.range.begin);
  if (tensor != live_.begin()) --tensor;
  for (; tensor != live_.end() && tensor->first < span.range.end(); ++tensor) {
    if (intersection(span, {tensor->second.range})) tensor->second.read_by_graph = true;
  }
}

void FreedTensorFinder::add(const Operation& operation, std::span<const Access> accesses) {
  if (const auto* tensor = operation.as<Block>()) {
    if (tensor->event == Block::Event::made) {
      live_[tensor->range.begin] = {tensor->range, operation.id};
      stale_.erase({tensor->range});
    } else if (const auto made = live_.extract(tensor->range.begin); made && made.mapped().read_by_graph) {
      stale_.assign({tensor->range}, {made.mapped().allocated, operation.id});
    }
  }
  for (const Access& access : accesses) {
    if (operation.in_graph && access.kind == AccessKind::read) note_read(access.span);
  }
  if (stale_.empty()) return;
  if (const auto* alloc = operation.as<Alloc>()) stale_.erase({alloc->range});

  std::map<Freed, std::vector<Span>> read;
  for (const Access& access : operation.in_graph ? accesses : std::span<const Access>{}) {
    if (access.kind != AccessKind::read) continue;
    stale_.for_each(access.span, [&](const Span& common, const Freed& tensor) {
      // Memory that has gone back to CUDA is the lifetime check's.
      const Allocation* allocation = memory_.last_at(common.first());
      if (allocation == nullptr || allocation->freed_by) return;
      if (const auto inside = intersection(common, {allocation->range})) read[tensor].push_back(*inside);
    });
  }
  for (auto& [tensor, bytes] : read) {
    suspects_.add({FindingKind::use_after_free, operation.id, AccessKind::read, tensor.freed,
                   AccessKind::write, tensor.allocated, std::move(bytes)});
  }
  for (const Access& access : accesses) {
    if (writes(access.kind) || is_assumed(access.kind)) stale_.erase(access.span);
  }
}

std::optional<TensorReuse> tensor_reuse(const Trace& trace, Address address, OpId first, OpId second) {
  TensorReuse reuse;
  for (const Operation& operation : std::span(trace.operations).first(second.value) | std::views::reverse) {
    const auto* tensor = operation.as<Block>();
    if (operation.id < first && !reuse.freed) return std::nullopt;
    if (tensor == nullptr || !tensor->range.contains(address)) continue;
    if (operation.id < first) {
      reuse.allocated = operation.id;
      return (tensor->event != Block::Event::made) || !reuse.reused ? std::nullopt : std::optional(reuse);
    }
    if ((tensor->event != Block::Event::made)) reuse.freed = operation.id;
    if (tensor->event == Block::Event::made && !reuse.reused) reuse.reused = operation.id;
  }
  return std::nullopt;
}

}  // namespace culprit
