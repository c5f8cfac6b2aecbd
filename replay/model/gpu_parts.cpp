#include "replay/model/gpu_parts.h"

#include "base/error.h"
#include "base/search.h"
#include "base/units.h"
#include "capture_format/order/ordering.h"
#include "replay/model/gpu_crossings.h"

namespace culprit {
namespace {

bool has_several_gpus(const Trace& trace) {
  return std::ranges::any_of(trace.contexts, [&](const auto& context) {
    return context.second.gpu.uuid != trace.contexts.begin()->second.gpu.uuid;
  });
}

// In the order of their first work. Frameworks often open a GPU and leave it idle.
std::vector<const Gpu*> gpus_with_work(const Trace& trace, const GpuOwners& owners) {
  std::vector<const Gpu*> gpus;
  const auto add = [&](const Gpu* gpu) {
    if (gpu != nullptr && !contains(gpus, gpu)) gpus.push_back(gpu);
  };
  for (const Operation& operation : trace.operations) {
    if (!operation.succeeded()) continue;
    if (operation.is<Launch, Memset>()) add(owners.of(operation));
    const auto* copy = operation.as<Copy>();
    for (const Transfer& transfer :
         copy != nullptr ? std::span(copy->transfers) : std::span<const Transfer>{}) {
      const auto [from, to] = owners.of(operation, transfer);
      add(from);
      add(to);
    }
  }
  return gpus;
}

// What is left of another GPU's work. The host may have waited for it, and so for all that it followed.
void keep_only_order(Operation& work) {
  const bool waits = waits_for_itself(work) || waits_for_earlier_work(work);
  work.body = waits ? Body{Copy{.mode = CallMode::synchronous}} : Body{BareCall{}};
}

void keep_own_transfers(Operation& operation, const Gpu* own, const GpuOwners& owners) {
  Copy kept = *operation.as<Copy>();
  bool has_any = false;
  for (Transfer& transfer : kept.transfers) {
    const auto [from, to] = owners.of(operation, transfer);
    has_any |= from == own || to == own;
    if (from != own && to != own) {
      // Sightings count transfers, so it stays in its place.
      transfer = {};
    } else if (from != own) {
      transfer.from = outside_like(transfer.to);
    } else if (to != own) {
      transfer.to = outside_like(transfer.from);
    }
  }
  has_any ? void(operation.body = std::move(kept)) : keep_only_order(operation);
}

void keep_own(Operation& operation, const Gpu* own, const GpuOwners& owners) {
  const auto is_foreign = [&](const Gpu* gpu) { return gpu != nullptr && gpu != own; };
  if (is_foreign(owners.of(operation.context))) {
    operation.checkpoint.clear();
    if (is_fatal(operation)) {
      // As a gap it is issued at its entry, which must not move it among the others.
      operation.entered = issued_at(operation);
      operation.body =
          Gap{std::format("another GPU met {}", error_name(std::exchange(operation.result, {})))};
    }
  }
  if (!operation.succeeded()) return;
  if (operation.is<Copy>()) return keep_own_transfers(operation, own, owners);
  if (!is_foreign(owners.of(operation))) return;
  std::visit(Overloaded{
                 [&](OneOf<Launch, Memset, Block> auto&) { keep_only_order(operation); },
                 [](Alloc& alloc) { alloc.range = {}; },
                 [](Global& global) { global.code = {}; },
                 // A graph's nodes are operations of their own, and the rest touch no device memory.
                 [](auto&) {},
             },
             operation.body);
}

void require_among(GpuId gpu, size_t gpus) {
  if (gpu.value > std::max<size_t>(gpus, 1))
    throw BadInput(std::format("--gpu: the trace has work on only {}", counted(gpus, "GPU", "GPUs")));
}

}  // namespace

Trace part_of(Trace trace, GpuId gpu) {
  if (!has_several_gpus(trace)) {
    require_among(gpu, 1);
    return trace;
  }
  const GpuOwners owners(trace);
  const std::vector<const Gpu*> gpus = gpus_with_work(trace, owners);
  require_among(gpu, gpus.size());
  if (gpus.empty()) return trace;
  const GpuPart part{gpu ? gpu : GpuId{1}, static_cast<uint32_t>(gpus.size()), static_cast<bool>(gpu)};
  const Gpu* own = gpus[part.gpu.value - 1];

  if (auto crossing = first_crossing(trace, owners))
    trace.operations[crossing->first.value - 1].body = Gap{std::move(crossing->second)};
  for (Operation& operation : trace.operations) keep_own(operation, own, owners);
  const Gpu only = *own;
  for (auto& [id, context] : trace.contexts) context.gpu = only;
  if (part.gpus > 1) {
    trace.part = part;
    trace.id.value += part.gpu.value;
  }
  return trace;
}

GpuId gpu_with_id(const Trace& part, TraceId id) {
  if (!part.part) return {};
  const uint64_t number = id.value - (part.id.value - part.part->gpu.value);
  return number <= part.part->gpus ? GpuId{static_cast<uint32_t>(number)} : GpuId{};
}

}  // namespace culprit
