#include "replay/prove/signals.h"

#include <algorithm>

#include "capture_format/instructions.h"
#include "replay/model/kernel_code.h"

namespace culprit {
namespace {

constexpr uint64_t largest_flag = 64;

bool could_be_polled(const Region& region) {
  return region.space == Space::pinned && region.bytes() <= largest_flag;
}

bool may_signal_host(const Model& model, const Footprints* footprints, const Operation& operation) {
  if (const auto* memset = operation.as<Memset>()) return could_be_polled(memset->to);
  if (const auto* copy = operation.as<Copy>())
    return std::ranges::any_of(copy->transfers, could_be_polled, &Transfer::to);
  if (!operation.is<Launch>()) return false;
  if (footprints == nullptr || !footprints->has(operation.id) || !footprints->without_sanitizer.empty()) {
    return model.reaches_host_memory(operation.id);
  }
  // A kernel may write its results and a flag in one buffer, or a flag for each block.
  return std::ranges::any_of(footprints->of(operation.id).accesses, [&](const Access& access) {
    return writes(access.kind) && model.is_host_address(access.span.first());
  });
}

std::set<KernelId> kernels_with_system_fences(const Model& model) {
  std::set<KernelId> kernels;
  for (const auto& [kernel, functions] : code_of_launched_kernels(model)) {
    if (std::ranges::any_of(functions, has_system_fence, &CubinFunction::code)) kernels.insert(kernel);
  }
  return kernels;
}

}  // namespace

Signals::Signals(const Model& model, const Footprints* footprints) : model_(model) {
  std::optional<std::set<KernelId>> fenced;
  for (const Operation& operation : model.operations()) {
    if (!model.runs(operation.id) || !may_signal_host(model, footprints, operation)) continue;
    const auto* launch = operation.as<Launch>();
    if (launch != nullptr && !fenced) fenced = kernels_with_system_fences(model);
    signals_.push_back({operation.id, launch != nullptr ? fenced->contains(launch->kernel)
                                                        : model.trace().api_name(operation).starts_with(
                                                              "cuStreamWriteValue")});
  }
}

Signal Signals::between(OpId first, OpId second) const {
  Signal found;
  for (auto signal = std::ranges::lower_bound(signals_, first, {}, &Signal::operation);
       signal != signals_.end() && signal->operation < second && !found.is_flag; ++signal) {
    if (found.operation && !signal->is_flag) continue;
    if (signal->operation == first || model_.precedence().ordered(first, signal->operation)) found = *signal;
  }
  return found;
}

}  // namespace culprit
