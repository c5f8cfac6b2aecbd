#include "interpose/host/frees.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>

#include "interpose/pools/loaded_library.h"
#include "interpose/recorder.h"
#include "interpose/stacks/binaries.h"

namespace culprit {
namespace {

// What the process's calls reach. The allocator need not be the C library's.
struct Targets {
  size_t (*usable_size)(void*) = nullptr;
  void* (*malloc)(size_t) = nullptr;
  void (*free)(void*) = nullptr;
  void* (*realloc)(void*, size_t) = nullptr;
  // Null if it is not to be hooked.
  int (*munmap)(void*, size_t) = nullptr;
};

// Both are set before the first hook is. The recorder stays null if the allocator is not understood.
Recorder* the_recorder = nullptr;
Targets real;

// A child never counts down. Its copy of the sources' lock may belong to a thread that is gone, and the
// program's own handlers, which may free, can run there before any of the recorder's.
std::atomic<int> forks_under_way = 0;

bool has_pending_sources() {
  return !the_recorder->host_buffers().pending_sources().empty() && forks_under_way == 0 &&
         the_recorder->saves_data();
}

// This comes before the real call, after which another thread may send from the same address.
void report(HostFree call, void* memory, size_t size) {
  const Range range{Address{reinterpret_cast<uintptr_t>(memory)}, size};
  if (the_recorder->host_buffers().pending_sources().any_in(range))
    the_recorder->guarded([&] { the_recorder->host_frees(call, range); });
}

void on_free(void* block) {
  if (block != nullptr && has_pending_sources()) report(HostFree::free, block, real.usable_size(block));
  real.free(block);
}

void* on_realloc(void* block, size_t size) {
  if (block != nullptr && has_pending_sources()) report(HostFree::realloc, block, real.usable_size(block));
  return real.realloc(block, size);
}

int on_munmap(void* memory, size_t size) {
  if (has_pending_sources()) report(HostFree::munmap, memory, size);
  return real.munmap(memory, size);
}

// An executable that is not position-independent stands in for each function whose address it takes. Calling
// that from a hook could lead back to the hook.
template <class Function>
bool find_in(const LoadedLibrary& library, std::initializer_list<const char*> names, Function*& function) {
  for (const char* name : names) {
    void* found = dlsym(RTLD_DEFAULT, name);
    if (library.name().empty() || !library.holds(found)) continue;
    function = reinterpret_cast<Function*>(found);
    return true;
  }
  return false;
}

// All come from one library, so that a block's size is asked of the allocator that made it.
bool find_allocator_in(const LoadedLibrary& library) {
  return find_in(library, {"malloc_usable_size"}, real.usable_size) &&
         find_in(library, {"malloc", "__libc_malloc"}, real.malloc) &&
         find_in(library, {"free", "__libc_free"}, real.free) &&
         find_in(library, {"realloc", "__libc_realloc"}, real.realloc);
}

// These free only their own memory.
bool is_left_alone(const LoadedLibrary& library) {
  const std::string_view file = std::string_view(library.name()).substr(library.name().rfind('/') + 1);
  return library.holds(reinterpret_cast<void*>(real.free)) || file.starts_with("libc.so") ||
         is_recorder_or_driver(file);
}

void hook(const LoadedLibrary& library) {
  if (is_left_alone(library)) return;
  std::vector<CallSlot> slots = library.call_slots();
  // The program may compare such a pointer with one that it took earlier.
  std::erase_if(slots, [](const CallSlot& slot) { return slot.is_also_pointer; });
  const bool binds_globally =
      library.name().empty() || std::ranges::any_of(slots, [](const CallSlot& slot) {
        return slot.symbol == "malloc" && *slot.address == reinterpret_cast<void*>(real.malloc);
      });
  // A library may have an allocator of its own, so a slot is taken only if it leads to `target`. One that has
  // never been used still points into its library, and will be bound as that library's malloc was. The
  // executable's are always bound to the process's own functions.
  const auto redirect = [&](void** slot, auto* target, auto* hook) {
    const bool leads_there =
        *slot == reinterpret_cast<void*>(target) || (binds_globally && library.holds(*slot));
    if (target != nullptr && leads_there && !library.awaits_protection(slot))
      overwrite_slot(slot, reinterpret_cast<void*>(hook));
  };
  for (const CallSlot& slot : slots) {
    if (slot.symbol == "free") redirect(slot.address, real.free, on_free);
    if (slot.symbol == "realloc") redirect(slot.address, real.realloc, on_realloc);
    if (slot.symbol == "munmap") redirect(slot.address, real.munmap, on_munmap);
  }
}

}  // namespace

void prepare_to_watch_frees(Recorder& recorder) {
  std::vector<LoadedLibrary> libraries;
  for_each_library([&](const LoadedLibrary& library) { libraries.push_back(library); });
  if (std::ranges::none_of(libraries, find_allocator_in)) return;
  for (const LoadedLibrary& library : libraries) find_in(library, {"munmap"}, real.munmap);
  pthread_atfork([] { ++forks_under_way; }, [] { --forks_under_way; }, nullptr);
  the_recorder = &recorder;
}

void watch_frees() {
  static std::atomic<uint64_t> loads_seen = 0;
  static std::atomic<uint64_t> copies_since = 0;
  if (the_recorder == nullptr) return;
  if (const uint64_t loads = count_loads(); loads_seen.exchange(loads) != loads) copies_since = 0;
  // A library that was still loading, or whose slots were not bound yet, gets more chances, ever more rarely.
  if (std::has_single_bit(++copies_since)) for_each_library(hook);
}

}  // namespace culprit
