#include "interpose/host/frees.h"

#include <dlfcn.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "interpose/pools/loaded_library.h"
#include "interpose/recorder.h"
#include "interpose/stacks/binaries.h"

namespace culprit {
namespace {

struct CloseLibrary {
  void operator()(void* handle) const { dlclose(handle); }
};
// While it lives, the library is wholly loaded and stays so.
using HeldLibrary = std::unique_ptr<void, CloseLibrary>;

// The process's own allocator, which need not be the C library's.
struct Allocator {
  size_t (*usable_size)(void*) = nullptr;
  void (*free)(void*) = nullptr;
  void* (*realloc)(void*, size_t) = nullptr;
  int (*munmap)(void*, size_t) = nullptr;
};

// Both are set before the first hook is.
Recorder* the_recorder = nullptr;
Allocator allocator;

// In a forked child nothing is recorded, and the lock may belong to a thread that is gone.
bool has_pending_sources() {
  return !the_recorder->host_buffers().pending_sources().empty() && the_recorder->recording() &&
         the_recorder->saves_data();
}

// This comes before the real call, after which another thread may send from the same address.
void report(HostFree call, void* memory, size_t size) {
  const Range range{Address{reinterpret_cast<uintptr_t>(memory)}, size};
  if (the_recorder->host_buffers().pending_sources().any_in(range))
    the_recorder->guarded([&] { the_recorder->host_frees(call, range); });
}

void on_free(void* block) {
  if (block != nullptr && has_pending_sources()) report(HostFree::free, block, allocator.usable_size(block));
  allocator.free(block);
}

void* on_realloc(void* block, size_t size) {
  if (block != nullptr && has_pending_sources())
    report(HostFree::realloc, block, allocator.usable_size(block));
  return allocator.realloc(block, size);
}

int on_munmap(void* memory, size_t size) {
  if (has_pending_sources()) report(HostFree::munmap, memory, size);
  return allocator.munmap(memory, size);
}

template <class Function>
bool look_up(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

// All come from one library, so that a block's size is asked of the allocator that made it.
bool find_allocator() {
  if (!look_up(RTLD_DEFAULT, "malloc_usable_size", allocator.usable_size)) return false;
  std::optional<LoadedLibrary> holder;
  for_each_library([&](const LoadedLibrary& library) {
    if (library.holds(reinterpret_cast<void*>(allocator.usable_size))) holder = library;
  });
  void* library = holder ? holder->pin() : nullptr;
  return library != nullptr && look_up(library, "free", allocator.free) &&
         look_up(library, "realloc", allocator.realloc) && look_up(library, "munmap", allocator.munmap);
}

// These free only their own memory, and some do it under locks that the recorder needs.
bool is_left_alone(const LoadedLibrary& library) {
  const std::string_view file = std::string_view(library.name()).substr(library.name().rfind('/') + 1);
  return library.holds(reinterpret_cast<void*>(allocator.free)) || file.starts_with("libc.so") ||
         is_recorder_or_driver(file);
}

// A slot is taken only if it leads to `real`, so a library that has another allocator keeps it.
void redirect(const LoadedLibrary& library, void* handle, const CallSlot& slot, auto* real, auto* hook) {
  void* target = reinterpret_cast<void*>(real);
  void* global = dlsym(RTLD_DEFAULT, slot.symbol.data());
  // An executable that takes the function's address lends its slot to everyone, the recorder included.
  if (library.holds(global)) return;
  // Before its first use a slot points into its own library, and may be bound in either scope.
  const bool will_be_bound =
      library.holds(*slot.address) && global == target && dlsym(handle, slot.symbol.data()) == target;
  if (*slot.address == target || will_be_bound) overwrite_slot(slot.address, reinterpret_cast<void*>(hook));
}

void hook(const LoadedLibrary& listed) {
  const HeldLibrary handle(listed.pin());
  // The name may have been unloaded since it was listed, and loaded at another address.
  std::optional<LoadedLibrary> library;
  for_each_library([&](const LoadedLibrary& loaded) {
    if (loaded.name() == listed.name()) library = loaded;
  });
  if (!handle || !library) return;
  for (const CallSlot& slot : library->call_slots()) {
    if (slot.symbol == "free") redirect(*library, handle.get(), slot, allocator.free, on_free);
    if (slot.symbol == "realloc") redirect(*library, handle.get(), slot, allocator.realloc, on_realloc);
    if (slot.symbol == "munmap") redirect(*library, handle.get(), slot, allocator.munmap, on_munmap);
  }
}

}  // namespace

void watch_frees(Recorder& recorder) {
  static std::atomic<uint64_t> loads_seen = 0;
  static std::atomic<bool> is_hooking = false;
  const uint64_t loads = count_loads();
  // The thread that is hooking may be waiting for a library, whose constructor this call comes from.
  if (loads == loads_seen || is_hooking.exchange(true)) return;
  if (the_recorder == nullptr && find_allocator()) the_recorder = &recorder;
  std::vector<LoadedLibrary> libraries;
  for_each_library([&](const LoadedLibrary& library) {
    if (the_recorder != nullptr && !is_left_alone(library)) libraries.push_back(library);
  });
  std::ranges::for_each(libraries, hook);
  loads_seen = loads;
  is_hooking = false;
}

}  // namespace culprit
