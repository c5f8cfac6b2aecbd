#include "interpose/translate/memory.h"

// A mapping is recorded as an allocation, and unmapping as its free.

namespace culprit {
namespace {

// This is where memory runs out, so to rules and in a failure it is the allocation.
void creating(Call& call, const cuMemCreate_params& p) {
  const bool on_device = p.prop == nullptr || p.prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  call.operation.body = Alloc{on_device ? MemoryKind::device : MemoryKind::pinned, {{}, p.size}};
}

void created(Call& call, const cuMemCreate_params& p) {
  call.recorder.physical_memory().add(*p.handle, *call.operation.as<Alloc>());
  // It stays in the trace as a plain call, so that its site can be swept.
  call.operation.body = BareCall{};
}

void releasing(Call& call, const cuMemRelease_params& p) {
  call.recorder.physical_memory().take(p.handle);
  call.keep = Call::Keep::if_fatal;
}

void mapping(Call& call, const cuMemMap_params& p) {
  call.operation.body = Alloc{MemoryKind::device, {address_of(p.ptr), p.size}};
  call.rule_kind = CallKind::other;
}

void mapped(Call& call, const cuMemMap_params& p) {
  const auto kind = call.recorder.physical_memory().take(p.handle);
  if (!kind) call.gap = "memory that is mapped twice, or came from another process, cannot be replayed";
  // The host may not be given access, and so cannot be looked at.
  if (kind == MemoryKind::pinned) call.gap = "host memory from cuMemCreate cannot be replayed";
}

void unmapping(Call& call, const cuMemUnmap_params& p) {
  const Range whole{address_of(p.ptr), p.size};
  const Address second = whole.begin + freeing(call, whole.begin, MemoryKind::device);
  if (auto* free = std::get_if<Free>(&call.operation.body)) free->unmaps = true;
  // One call may take away several mappings. The others are recorded once it has succeeded.
  call.at_return = [&call, whole, second, for_first = std::move(call.at_return)](bool succeeded) {
    if (for_first) for_first(succeeded);
    for (Address next = second; succeeded && next != whole.begin && next < whole.end();) {
      const auto creation = call.recorder.live_objects().remove(next);
      if (!creation) return;
      call.recorder.record_now({.api = call.operation.api,
                                .stack = call.recorder.stack_of(call).id,
                                .context = creation->context,
                                .body = Free{MemoryKind::device, next, true}});
      next = creation->as<Alloc>()->range.end();
    }
  };
}

constexpr std::array table{
    CULPRIT_ON_BOTH(cuMemCreate, creating, created),
    CULPRIT_ON_ENTRY(cuMemRelease, releasing),
    CULPRIT_ON_BOTH(cuMemMap, mapping, mapped),
    CULPRIT_ON_ENTRY(cuMemUnmap, unmapping),
};

}  // namespace

std::span<const Translation> virtual_memory_translations() { return table; }

}  // namespace culprit
