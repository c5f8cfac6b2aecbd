#include "interpose/pools/pytorch_device.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "interpose/recorder.h"

namespace culprit {
namespace {

using Event = Block::Event;

// What the tracker has told this thread since the last report to the profiler.
struct Told {
  std::optional<EntryWords> allocation;
  uint64_t free_requested = 0;
  bool free_completed = false;
};
constinit thread_local Told told;

struct OpaqueEntry;
using Attach = void (*)(void* allocator, std::function<void(const OpaqueEntry&)> tracker);

// A mangled name gives the parameters, so this is a function that takes libstdc++'s std::function.
bool is_attach(std::string_view name) {
  return name.find("27attachAllocatorTraceTrackerESt8functionIFvRK") != std::string_view::npos &&
         name.ends_with("10TraceEntryEEE");
}

// Reads no further than the layout's fields, which lie inside the entry.
EntryWords fields_of(const void* entry, EntryLayout layout) {
  const size_t last = std::max({layout.address, layout.size, layout.stream, layout.pool});
  EntryWords words{};
  // The time, or the pool's second word, follows them.
  std::memcpy(words.data(), entry, std::min(last + 2, words.size()) * sizeof(uint64_t));
  return words;
}

}  // namespace

void PyTorchDevicePool::found(const Library& c10_cuda) {
  backend_ = static_cast<void* const*>(c10_cuda.exported("_ZN3c104cuda20CUDACachingAllocator9allocatorE"));
}

void PyTorchDevicePool::check_backend(const Library& c10_cuda) {
  void* const* place = backend_;
  if (place == nullptr || !state_.is_undecided()) return;
  void* backend = *place;
  if (backend == nullptr || backend == checked_backend_) return;
  checked_backend_ = backend;
  if (!c10_cuda.holds(backend)) state_.give_up();
}

void PyTorchDevicePool::attach(const Library& c10_cuda) {
  Tracker expected = Tracker::none;
  if (!state_.is_undecided() || !tracker_.compare_exchange_strong(expected, Tracker::attaching)) return;
  const auto* object = c10_cuda.symbol("_ZN3c104cuda20CUDACachingAllocator6Native", "9allocatorE");
  const auto* vtable = c10_cuda.symbol("_ZTVN3c104cuda20CUDACachingAllocator", "22NativeCachingAllocatorE");
  void** slot = vtable != nullptr ? c10_cuda.slot_in(*vtable, is_attach) : nullptr;
  if (object == nullptr || slot == nullptr ||
      *reinterpret_cast<const uintptr_t*>(object->address) - vtable->address >= vtable->size ||
      !c10_cuda.imports("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE")) {
    state_.give_up();
    return;
  }
  // It takes the allocator's lock, which is recursive.
  reinterpret_cast<Attach>(*slot)(reinterpret_cast<void*>(object->address), [this](const OpaqueEntry& entry) {
    state_.recorder().guarded([&] { tracked(&entry); });
  });
  tracker_ = Tracker::attached;
}

void PyTorchDevicePool::tracked(const void* entry) {
  if (state_.is_given_up()) return;
  if (state_.is_undecided()) {
    told = {copy_of_entry(entry)};
    return;
  }
  const EntryLayout layout = layout_;
  const EntryWords words = fields_of(entry, layout);
  const uint64_t address = words[layout.address];
  const EntryAction action = action_of(words[0]);
  if (action == EntryAction::alloc) told = {words};
  if (action == EntryAction::free_requested) told = {.free_requested = address};
  if (action != EntryAction::free_completed) return;
  if (address == told.free_requested) {
    told.free_completed = true;
  } else {
    state_.record({.event = Event::freed, .address = reinterpret_cast<const void*>(address)});
  }
}

void PyTorchDevicePool::reported(const void* address, int64_t size) {
  // Another GPU's first block may come while the tracker is being attached, and so be missed.
  const bool missed = tracker_ == Tracker::attaching && !told.allocation && told.free_requested == 0;
  if (state_.is_given_up() || missed) return;
  if (size > 0) {
    made(address, static_cast<uint64_t>(size));
  } else if (state_.is_recorded()) {
    freed(address);
  }
  told = {};
}

void PyTorchDevicePool::made(const void* address, uint64_t rounded_size) {
  const EntryWords entry = told.allocation.value_or(EntryWords{});
  const auto number = reinterpret_cast<uintptr_t>(address);
  if (state_.is_undecided()) {
    if (const auto layout = layout_of(entry, number, rounded_size)) {
      layout_ = *layout;
      state_.begin();
    }
  }
  const EntryLayout layout = layout_;
  const uint64_t size = entry[layout.size];
  if (!state_.is_recorded() || entry[layout.address] != number || size > rounded_size) {
    state_.give_up();
    return;
  }
  // Ids count up from one, so a large value is something else.
  const uint64_t pool_id = layout.pool != 0 ? entry[layout.pool] | entry[layout.pool + 1] : 0;
  state_.record({.event = Event::made,
                 .address = address,
                 .size = size,
                 .stream = stream_in(entry, layout),
                 .for_graph = pool_id != 0 && pool_id <= UINT32_MAX});
}

void PyTorchDevicePool::freed(const void* address) {
  if (told.free_requested != reinterpret_cast<uintptr_t>(address)) {
    state_.give_up();
    return;
  }
  state_.record({.event = told.free_completed ? Event::freed : Event::held_back, .address = address});
}

// The first word that holds a known stream is the stream's. Until one does, each block must have been for
// the null stream, or for one whose making the recorder did not see.
std::optional<void*> PyTorchDevicePool::stream_in(const EntryWords& entry, EntryLayout layout) {
  const uint8_t last = std::max({layout.address, layout.size, layout.pool}) + 1;
  for (uint8_t word = 1; layout.stream == 0 && word <= last; ++word) {
    if (entry[word] == 0 || word == layout.address || word == layout.size ||
        !state_.recorder().handles().find_stream({reinterpret_cast<CUstream>(entry[word])})) {
      continue;
    }
    layout.stream = word;
    layout_ = layout;
  }
  if (layout.stream != 0) return reinterpret_cast<void*>(entry[layout.stream]);
  return entry[layout.size - 1] == 0 ? std::optional<void*>(nullptr) : std::nullopt;
}

}  // namespace culprit
