#include "interpose/translate/memory.h"

namespace culprit {
namespace {

Alloc& alloc_of(Call& call) { return std::get<Alloc>(call.operation.body); }

template <MemoryKind kind>
constexpr auto allocating =
    [](Call& call, const auto& p) { call.operation.body = Alloc{kind, {{}, p.bytesize}}; };

constexpr auto got_device_pointer = [](Call& call, const auto& p) {
  alloc_of(call).range.begin = address_of(*p.dptr);
};
constexpr auto got_host_pointer = [](Call& call, const auto& p) {
  alloc_of(call).range.begin = address_of(*p.pp);
};

void allocating_pitched(Call& call, const cuMemAllocPitch_v2_params& p) {
  call.operation.body = Alloc{MemoryKind::device, {{}, p.WidthInBytes * p.Height}};
}

void got_pitched(Call& call, const cuMemAllocPitch_v2_params& p) {
  alloc_of(call).range = {address_of(*p.dptr), *p.pPitch * p.Height};
}

constexpr auto allocating_in_stream = [](Call& call, const auto& p) {
  allocating<MemoryKind::pool>(call, p);
  call.recorder.streams().use(call, p.hStream);
};

void got_from_pool(Call& call, const cuMemAllocFromPoolAsync_params& p) {
  got_device_pointer(call, p);
  if (const PointerFacts facts = ask_driver_about(address_of(*p.dptr));
      facts.space == Space::pinned || facts.managed) {
    call.gap = "a pool of host or managed memory cannot be replayed";
  }
}

void got_managed(Call& call, const cuMemAllocManaged_params& p) {
  got_device_pointer(call, p);
  CUdevice device = 0;
  int concurrent = 0;
  cuda().cuCtxGetDevice(&device);
  cuda().cuDeviceGetAttribute(&concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device);
  // Looking for the host's writes would then crash the program whenever a kernel runs.
  if (concurrent == 0 && call.recorder.saves_code())
    call.operation.body =
        Gap{"managed memory cannot be recorded on a GPU that does not share it with the host"};
}

constexpr auto registering = [](Call& call, const auto& p) {
  call.operation.body = Alloc{MemoryKind::registered, {address_of(p.p), p.bytesize}};
};

void freeing_device(Call& call, const cuMemFree_v2_params& p) {
  const bool was_allocated_by_a_call = freeing(call, address_of(p.dptr), MemoryKind::device) != 0;
  auto* free = std::get_if<Free>(&call.operation.body);
  if (free == nullptr || was_allocated_by_a_call) return;
  // If the driver takes the pointer, a graph's node allocated it. As for a pool's, that free does not wait.
  free->kind = MemoryKind::pool;
  call.at_return = [free](bool succeeded) {
    if (!succeeded) free->kind = MemoryKind::device;
  };
}

template <MemoryKind kind>
constexpr auto freeing_host = [](Call& call, const auto& p) { freeing(call, address_of(p.p), kind); };

void freeing_in_stream(Call& call, const cuMemFreeAsync_params& p) {
  call.recorder.streams().use(call, p.hStream);
  freeing(call, address_of(p.dptr), MemoryKind::pool);
}

void got_memory_sizes(Call& call, const cuMemGetInfo_v2_params& p) {
  if (Injector* injector = call.recorder.injector()) injector->apply_cap(call.recorder, p.free, p.total);
}

void got_total_memory(Call& call, const cuDeviceTotalMem_v2_params& p) {
  if (Injector* injector = call.recorder.injector()) injector->apply_cap(call.recorder, nullptr, p.bytes);
}

void setting_limit(Call& call, const cuCtxSetLimit_params& p) {
  call.operation.body = SetLimit{p.limit, p.value};
}

constexpr std::array table{
    CULPRIT_ON_BOTH(cuMemAlloc_v2, allocating<MemoryKind::device>, got_device_pointer),
    CULPRIT_ON_BOTH(cuMemAllocPitch_v2, allocating_pitched, got_pitched),
    CULPRIT_ON_BOTH(cuMemAllocAsync, allocating_in_stream, got_device_pointer),
    CULPRIT_ON_BOTH(cuMemAllocFromPoolAsync, allocating_in_stream, got_from_pool),
    CULPRIT_ON_BOTH(cuMemAllocHost_v2, allocating<MemoryKind::pinned>, got_host_pointer),
    CULPRIT_ON_BOTH(cuMemHostAlloc, allocating<MemoryKind::pinned>, got_host_pointer),
    CULPRIT_ON_BOTH(cuMemAllocManaged, allocating<MemoryKind::managed>, got_managed),
    CULPRIT_ON_ENTRY(cuMemHostRegister_v2, registering),
    CULPRIT_ON_ENTRY(cuMemFree_v2, freeing_device),
    CULPRIT_ON_ENTRY(cuMemFreeAsync, freeing_in_stream),
    CULPRIT_ON_ENTRY(cuMemFreeHost, freeing_host<MemoryKind::pinned>),
    CULPRIT_ON_ENTRY(cuMemHostUnregister, freeing_host<MemoryKind::registered>),
    CULPRIT_ON_BOTH(cuMemGetInfo_v2, keep_if_fatal, got_memory_sizes),
    CULPRIT_ON_BOTH(cuDeviceTotalMem_v2, keep_if_fatal, got_total_memory),
    CULPRIT_ON_ENTRY(cuCtxSetLimit, setting_limit),
};

}  // namespace

uint64_t freeing(Call& call, Address address, MemoryKind kind) {
  if (call.keep == Call::Keep::never) return 0;
  // Programs free the null pointer to start CUDA.
  if (!address) {
    call.keep = Call::Keep::if_fatal;
    return 0;
  }
  uint64_t size = 0;
  if (auto creation = call.recorder.live_objects().remove(address)) {
    const Alloc alloc = *creation->as<Alloc>();
    kind = alloc.kind;
    size = alloc.range.size;
    if (!call.stream) call.operation.context = creation->context;
    if (host_can_write(kind) && call.recorder.saves_data()) {
      call.recorder.host_watcher().remove(alloc.range);
      call.recorder.host_buffers().releasing(alloc.range, call.operation, call.thread.appender);
    }
    call.at_return = [&recorder = call.recorder, creation = std::move(*creation)](bool succeeded) {
      if (succeeded) return;
      recorder.live_objects().add(creation);
      if (const Alloc& kept = *creation.as<Alloc>(); host_can_write(kept.kind) && recorder.saves_data())
        recorder.host_watcher().add(kept, creation.context);
    };
  }
  call.operation.body = Free{kind, address};
  return size;
}

std::span<const Translation> memory_translations() { return table; }

}  // namespace culprit
