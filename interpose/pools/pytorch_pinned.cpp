#include "interpose/pools/pytorch_pinned.h"

#include <utility>

#include "base/search.h"
#include "interpose/pools/loaded_library.h"
#include "interpose/recorder.h"

namespace culprit {
namespace {

using Event = Block::Event;

std::atomic<PyTorchPinnedPool*> the_pool = nullptr;

// What this thread's present call of the allocator has asked of the driver.
constinit thread_local Range new_memory;
constinit thread_local bool recorded_event = false;

}  // namespace

void PyTorchPinnedPool::found(const Library& torch_cuda) {
  const auto* vtable = torch_cuda.symbol("_ZTVN2at4cuda", "28CUDACachingHostAllocatorImplE");
  if (vtable == nullptr) return;
  const auto slot = [&](std::string_view end) {
    return torch_cuda.slot_in(*vtable, [&](std::string_view name) { return name.ends_with(end); });
  };
  void** allocating = slot("8allocateEm");
  void** freeing = slot("4freeEPv");
  if (allocating == nullptr || freeing == nullptr) return;
  the_pool = this;
  real_allocate_ = reinterpret_cast<decltype(&allocate)>(*allocating);
  real_free_ = reinterpret_cast<decltype(&free)>(*freeing);
  overwrite_slot(freeing, reinterpret_cast<void*>(&free));
  overwrite_slot(allocating, reinterpret_cast<void*>(&allocate));
}

void PyTorchPinnedPool::called_driver(const Operation& operation) {
  if (const auto* event = operation.as<EventCall>())
    recorded_event |= event->action == EventCall::Action::record;
  const auto* alloc = operation.as<Alloc>();
  if (alloc == nullptr || !is_host_memory(alloc->kind)) return;
  new_memory = alloc->range;
  // One call may have been under way when the vtable was changed. More mean that PyTorch bypasses it.
  if (real_allocate_ == nullptr || (!was_called_ && ++calls_missed_ > 1)) state_.give_up();
}

// PyTorch's exceptions pass through these two, which therefore have nothing to clean up. A mangled name does
// not give the return type. With one that is returned in memory the arguments move up by a register, so this
// passes a third on.
PyTorchPinnedPool::Allocated PyTorchPinnedPool::allocate(void* allocator, void* size, void* spare) {
  PyTorchPinnedPool& pool = *the_pool;
  pool.was_called_ = true;
  new_memory = {};
  const Allocated block = pool.real_allocate_.load()(allocator, size, spare);
  if (block.address != nullptr) pool.made(block, reinterpret_cast<uintptr_t>(size));
  return block;
}

void PyTorchPinnedPool::free(void* allocator, void* handle) {
  PyTorchPinnedPool& pool = *the_pool;
  const uint64_t ticket = ++pool.last_ticket_;
  const void* address = pool.freeing(handle, ticket);
  recorded_event = false;
  pool.real_free_.load()(allocator, handle);
  if (address != nullptr) pool.freed(address, ticket);
}

void PyTorchPinnedPool::made(Allocated block, uint64_t size) noexcept {
  state_.recorder().guarded([&] {
    // The first block that comes with memory from the driver shows whether the result is what it seems.
    if (state_.is_undecided() && new_memory.size != 0) {
      const uint64_t offset = reinterpret_cast<uintptr_t>(block.address) - new_memory.begin.value;
      offset < new_memory.size&& size <= new_memory.size - offset ? state_.begin() : state_.give_up();
    }
    if (!state_.is_recorded()) return;
    const std::scoped_lock lock(mutex_);
    // The pool does not say when it takes back a block that it held, and in some releases the compiler has
    // bypassed the vtable for `free`. Either way the block has been freed by now.
    const bool was_live = std::exchange(live_[block.handle], block.address) == block.address;
    if (returning_.erase(block.address) != 0 || was_live)
      state_.record({.event = Event::freed, .address = block.address});
    state_.record({.event = Event::made, .address = block.address, .size = size});
  });
}

const void* PyTorchPinnedPool::freeing(void* handle, uint64_t ticket) noexcept {
  const void* address = nullptr;
  state_.recorder().guarded([&] {
    const std::scoped_lock lock(mutex_);
    if (const auto block = live_.extract(handle)) {
      address = block.mapped();
      returning_[address] = ticket;
    }
  });
  return address;
}

void PyTorchPinnedPool::freed(const void* address, uint64_t ticket) noexcept {
  state_.recorder().guarded([&] {
    const std::scoped_lock lock(mutex_);
    const uint64_t* latest = value_at(returning_, address);
    if (latest == nullptr || *latest != ticket) return;
    // The pool records an event in each stream that it must wait for.
    if (!recorded_event) returning_.erase(address);
    state_.record({.event = recorded_event ? Event::held_back : Event::freed, .address = address});
  });
}

}  // namespace culprit
