#include "interpose/inject/injector.h"

#include <algorithm>

#include "faults/bit_flip.h"
#include "interpose/translate/step.h"

namespace culprit {
namespace {

Injection::Effect effect_of(Fault fault) {
  if (fault.is_real()) return Injection::Effect::fault;
  if (fault.kind == Fault::Kind::sticky) return Injection::Effect::sticky;
  if (fault.changes_result()) return Injection::Effect::error;
  return fault.kind == Fault::Kind::delay ? Injection::Effect::delay : Injection::Effect::data;
}

void mark(Injection& injected, const Hit& hit) {
  injected.effect = std::max(injected.effect, effect_of(hit.fault));
  injected.rule += (injected.rule.empty() ? "" : "; ") + hit.rule;
}

// A runtime call makes many driver calls, and its rules go to the one that does its work.
ApiName take_runtime_call(Call& call, const DriverFunction& function) {
  ApiName& runtime = call.thread.runtime_call;
  const bool same_name = runtime.plain.starts_with("cuda") &&
                         runtime.plain.substr(4) == std::string_view(function.name).substr(2);
  return call.keep == Call::Keep::always || same_name ? std::exchange(runtime, {}) : ApiName{};
}

uint64_t device_bytes_in_use(Recorder& recorder) {
  return recorder.live_objects().device_bytes() + recorder.physical_memory().unmapped_device_bytes();
}

// The tools' kernels can go only into streams of the current context.
bool has_own_context(const Call& call) {
  return call.context != nullptr &&
         call.context == call.recorder.handles().known_context(call.context_handle);
}

}  // namespace

void Injector::entered(Call& call, const DriverFunction& function, void* parameters) {
  const CallKind kind = call.rule_kind.value_or(call_kind_of(call.operation));
  Tampering& tampering = call.tampering;
  // Two allocations must not both take the last room under a cap.
  std::unique_lock allocating(allocating_, std::defer_lock);
  if (kind == CallKind::alloc) {
    call.recorder.stack_of(call);
    allocating.lock();
  }
  if (!fail_if_dead(call, function) && call.keep != Call::Keep::never) {
    for (const Hit& hit : match(call, function, kind)) {
      const Fault fault = hit.fault;
      if (fault.runs_kernel_first() && !run_kernel_first(call, fault)) continue;
      mark(call.operation.injected, hit);
      if (fault.kind == Fault::Kind::bit_flip) tampering.flips.push_back(fault.draw);
      if (fault.kind == Fault::Kind::drop) tampering.dropped = true;
      if (fault.changes_result() && (!tampering.result || fault.kind == Fault::Kind::sticky))
        tampering.result = fault.code;
      if (fault.kind == Fault::Kind::sticky) tampering.sticks = true;
    }
  }
  tampering.refused = tampering.result && *tampering.result &&
                      (can_be_refused(kind) || (tampering.sticks && call.operation.is<HostFunction>()));
  if (tampering.refused || tampering.dropped) {
    function.translation->spoil(parameters);
  } else if (kind == CallKind::alloc) {
    bytes_on_the_way_ += tampering.reserved_bytes = call.operation.as<Alloc>()->range.size;
  }
}

bool Injector::fail_if_dead(Call& call, const DriverFunction& function) const {
  const Result dead = dead_;
  if (dead && function.reports_faults) {
    call.tampering.result = dead;
    call.tampering.sticks = true;
  }
  return static_cast<bool>(dead);
}

std::vector<Hit> Injector::match(Call& call, const DriverFunction& function, CallKind kind) {
  // Unwinding may take the loader's lock, so it cannot wait until a rule asks.
  const StackKey stack =
      function.call_class == CallClass::harmless ? StackKey{} : call.recorder.stack_of(call).key;
  const std::string_view kernel =
      call.kernel != nullptr && call.operation.is<Launch>() ? std::string_view(call.kernel->name) : "";
  return rules_.match(
      {.call = call.operation,
       .kind = kind,
       .driver = {function.name, function.exact_name, call.operation.api.value},
       .runtime = take_runtime_call(call, function),
       .device_bytes_in_use = device_bytes_in_use(call.recorder) + bytes_on_the_way_,
       .has_context = has_own_context(call),
       .site = [&] { return site_key(stack, function.name, kernel); },
       .kernel_matches = [&](const std::string& glob) { return kernel_globs_.matches(*call.kernel, glob); }});
}

const Injector::Tools& Injector::tools_for(ContextId current) {
  const std::scoped_lock lock(loading_);
  Tools& tools = tools_[current];
  if (tools.stream == nullptr) {
    check(cuda().cuStreamCreate(&tools.stream, CU_STREAM_NON_BLOCKING), "preparing to inject");
  }
  return tools;
}

bool Injector::with_tools(Call& call, const std::function<void(const Tools&)>& use) {
  const RunningOwnCode own_code(call.thread);
  try {
    use(tools_for(call.context->id));
    return true;
  } catch (const DriverError& error) {
    // A context that is dead already needs no more faults.
    if (!is_fatal(error.result))
      call.recorder.notices().say_once(std::format("could not inject: {}", error.what()));
    return false;
  }
}

bool Injector::run_kernel_first(Call& call, Fault fault) {
  return with_tools(call, [&](const Tools& tools) {
    tools.kernels.launch(fault, call.stream ? call.stream_key.handle : tools.stream);
    if (!call.stream) cuda().cuStreamSynchronize(tools.stream);
  });
}

void Injector::returned(Call& call, const DriverFunction& function, Result real) {
  const Tampering& tampering = call.tampering;
  fail_if_dead(call, function);
  if (real || tampering.refused || tampering.dropped || !call.stream) return;
  for (const uint64_t draw : tampering.flips) flip_bit(call, draw);
}

void Injector::recorded(const Call& call) {
  bytes_on_the_way_ -= call.tampering.reserved_bytes;
  Result alive;
  if (call.tampering.sticks) dead_.compare_exchange_strong(alive, *call.tampering.result);
}

void Injector::flip_bit(Call& call, uint64_t draw) {
  const auto flip = choose_bit(call.operation, draw,
                               [](Address address) { return ask_driver_about(address).space.has_value(); });
  if (!flip) return;
  with_tools(call, [&](const Tools& tools) {
    if (!flip->pageable) tools.kernels.flip(flip->byte, flip->mask, call.stream_key.handle);
    if (flip->pageable || waits_for_itself(call.operation))
      cuda().cuStreamSynchronize(call.stream_key.handle);
    if (flip->pageable) *reinterpret_cast<uint8_t*>(flip->byte.value) ^= flip->mask;
  });
}

void Injector::apply_cap(Recorder& recorder, size_t* free, size_t* total) {
  const auto cap = rules_.memory_cap();
  if (!cap) return;
  if (total != nullptr) *total = std::min<uint64_t>(*total, *cap);
  if (free != nullptr)
    *free = std::min<uint64_t>(*free, *cap - std::min(*cap, device_bytes_in_use(recorder)));
}

}  // namespace culprit
