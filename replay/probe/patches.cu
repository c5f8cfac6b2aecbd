// The Sanitizer API calls these before the instructions that they patch.

#include <sanitizer_patching.h>

#include "replay/probe/hold.cuh"
#include "replay/probe/log_hit.cuh"
#include "replay/probe/shadow_slots.cuh"

namespace culprit::probe {
namespace {

constexpr uint32_t update_flags = SANITIZER_MEMORY_DEVICE_FLAG_READ | SANITIZER_MEMORY_DEVICE_FLAG_WRITE;

__device__ __forceinline__ Plane plane_of(uint32_t flags) {
  if ((flags & update_flags) == update_flags || (flags & SANITIZER_MEMORY_DEVICE_FLAG_ATOMSYS) != 0)
    return atomic_plane;
  return (flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) != 0 ? write_plane : read_plane;
}

// Null unless the launch is being searched for races between its threads.
__device__ __forceinline__ LaunchState* racing(void* data) {
  auto* state = static_cast<State*>(data);
  return state != nullptr && state->launch.measuring == racing_threads ? &state->launch : nullptr;
}

// A key for the address that no other launch has.
__device__ __forceinline__ uint64_t salted(const State& state, uint64_t address) {
  return mixed(address + (uint64_t{state.launch.salt} << 48));
}

// The last range that begins at or before the address, or else the first.
__device__ __forceinline__ const ShadowedRange& range_near(const State& state, uint64_t address) {
  uint32_t low = 0;
  for (uint32_t high = state.range_count; high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    if (state.ranges[middle].begin <= address) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return state.ranges[low];
}

__device__ __forceinline__ void report_foreign(State& state, uint64_t address, uint32_t size, Plane plane) {
  const Word page = (address >> 21) + 1;
  const uint64_t slot = mixed(page) % foreign_slots;
  // The lanes of a warp reach the instruction together, so one lane's report is enough for them all. Another
  // warp could fault before that report arrives, and so makes its own until the page is marked.
  if (fresh(state.launch.foreign_pages[slot]) == page) return;
  volatile ForeignAccess& entry = state.foreign[slot];
  entry.address = address;
  entry.size = size;
  entry.plane = plane;
  entry.salt = state.launch.salt;
  __threadfence_system();
  state.launch.foreign_pages[slot] = page;
}

__device__ __forceinline__ void touch_line(State& state, uint64_t address, uint64_t line, Word bits,
                                           Plane plane) {
  line = line_in_slot(state, line);
  if (line == 0) return;
  const uint64_t key = salted(state, address);
  Word& writer = state.writers[key % writer_slots];
  const Word own = (key & ~Word{UINT32_MAX}) | block_number();
  if (plane == write_plane) {
    writer = own;
  } else if (const Word written = bits & fresh(state.shadow[line * planes + write_plane]); written != 0) {
    // What this launch wrote itself is no input to it, but may have come from another block.
    const Word last = fresh(writer);
    if (last != own && last >> 32 == own >> 32) observe(state, read_across_blocks);
    bits &= ~written;
  }
  mark(state, line, bits, plane);
}

__device__ __forceinline__ void touch(State& state, uint64_t address, uint32_t size, Plane plane) {
  const ShadowedRange& range = range_near(state, address);
  if (address < range.begin || address >= range.end) {
    report_foreign(state, address, size, plane);
    return;
  }
  const uint64_t place = range.shadow_byte + (address - range.begin);
  const uint32_t shift = place % line_bytes;
  const Word bytes = size >= line_bytes ? ~Word{0} : (Word{1} << size) - 1;
  touch_line(state, address, place / line_bytes, bytes << shift, plane);
  if (shift + size > line_bytes) {
    touch_line(state, address, place / line_bytes + 1, bytes >> (line_bytes - shift), plane);
  }
}

// Zero if the instruction is a plain one.
__device__ __forceinline__ uint64_t entry_for(const StrongAccesses& strong, uint64_t pc) {
  for (uint32_t low = 0, high = strong.count; low < high;) {
    const uint32_t middle = (low + high) / 2;
    const uint64_t entry = strong.addresses[middle];
    if (entry / 2 == pc / 2) return entry;
    if (entry < pc) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return 0;
}

// Here the planes hold plain accesses, loads that may be __ldcg, and those of them that a thread repeats.
__device__ __forceinline__ void touch_unless_strong(State& state, uint64_t pc, uint64_t address,
                                                    uint32_t size) {
  const uint64_t entry = entry_for(state.launch.strong, pc);
  if (entry != 0 && entry % 2 == 0) return;
  Plane plane = write_plane;
  if (entry != 0) {
    const Word key = mixed(mixed(salted(state, address) + block_number()) + thread_number());
    plane = atomicExch(&state.writers[key % writer_slots], key) == key ? atomic_plane : read_plane;
  }
  touch(state, address, size, plane);
}

// The late loads go in the write plane, because that hides later marks in the others and nothing hides its
// own.
__device__ __forceinline__ void touch_around_wait(State& state, uint64_t pc, uint64_t address, uint32_t size,
                                                  Plane plane) {
  const bool is_early = plane != atomic_plane && entry_for(state.launch.strong, pc) != 0;
  if (!is_early && plane == write_plane) return;
  const Plane early_plane = plane == read_plane ? read_plane : atomic_plane;
  touch(state, address, size, is_early ? early_plane : write_plane);
}

// Logs each sighting of a launch once. Here `writers` is a set of their keys, each of which begins with the
// launch's salt, so that what earlier launches left counts as empty.
__device__ __forceinline__ void log_once(State& state, uint64_t instruction, uint32_t territory) {
  constexpr int hash_bits = 40;
  const Word key =
      Word{state.launch.salt} << hash_bits | mixed(mixed(instruction) + territory) >> (64 - hash_bits);
  for (uint64_t tried = 0, slot = mixed(key); tried < 64; ++tried, ++slot) {
    Word& entry = state.writers[slot % writer_slots];
    Word seen = fresh(entry);
    if (seen >> hash_bits != key >> hash_bits) {
      const Word stale = seen;
      seen = atomicCAS(&entry, stale, key);
      if (seen == stale) break;
    }
    if (seen == key) return;
  }
  const Tracing& tracing = state.launch.tracing;
  if (const Word place = atomicAdd(&tracing.log->count, 1); place < most_sightings)
    tracing.log->entries[place] = {instruction, territory, tracing.launch};
}

__device__ __forceinline__ void trace(State& state, uint64_t pc, uint64_t address, uint32_t size,
                                      bool loads) {
  trace_access(
      state.launch.tracing.table, pc, address, size, loads,
      [](uint64_t place) { return fresh(*reinterpret_cast<const uint64_t*>(place)); },
      [&](uint64_t instruction, uint32_t territory) { log_once(state, instruction, territory); });
}

// Not inlined, so that it takes no registers from measuring.
__device__ __noinline__ void watch(State& state, uint64_t pc, uint64_t address, uint32_t size, Plane plane) {
  const WatchList& list = state.launch.watch_list;
  const auto is_wild = [&](uint64_t place) {
    const ShadowedRange& range = range_near(state, place);
    return place < range.begin || place >= range.end;
  };
  for (uint32_t index = 0; index < list.count; ++index) {
    const uint32_t query = list.watches[index].query;
    if (is_watched(list.watches[index], address, size, is_wild))
      log_hit(list, mixed(mixed(pc) + query), pc, address, query, plane);
  }
}

__device__ __forceinline__ bool is_jitter_site(const LaunchState& launch, uint64_t offset) {
  for (uint32_t site = 0; site < launch.jitter_sites; ++site) {
    if (launch.jitter_offsets[site] == offset) return true;
  }
  return launch.jitter_sites == 0;
}

__device__ __forceinline__ void jitter(LaunchState& launch, uint64_t pc) {
  const uint64_t offset = pc - launch.kernel_pc;
  if (!is_jitter_site(launch, offset)) return;
  // Only for a while after the first sleep, or a large kernel would never end.
  const uint64_t now = nanoseconds();
  if (fresh(launch.jitter_began) == 0) atomicCAS(&launch.jitter_began, 0, now);
  if (now > fresh(launch.jitter_began) + 4'000'000 + uint64_t{16} * launch.jitter_nanoseconds) return;

  const uint32_t warp = thread_number() / 32;
  const uint64_t draw = mixed(mixed(mixed(launch.jitter_seed + offset) + block_number()) + warp);
  // Half do not sleep at all, so that some always run far ahead of others.
  const uint64_t until = now + ((draw & 1) != 0 ? 0 : (draw >> 1) % launch.jitter_nanoseconds);
  for (uint32_t naps = 0; naps < launch.jitter_nanoseconds / 16 && nanoseconds() < until; ++naps) {
    __nanosleep(500);
  }
}

}  // namespace

// For a load, the last argument is documented as a mask of the loaded bytes in use, but following it faults
// in CUB's scan.
extern "C" __device__ __noinline__ SanitizerPatchResult culprit_global_access(void* data, uint64_t pc,
                                                                              void* pointer, uint32_t size,
                                                                              uint32_t flags,
                                                                              const void* value) {
  auto* state = static_cast<State*>(data);
  if (state == nullptr || state->launch.measuring == no_access ||
      (flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH) != 0) {
    return SANITIZER_PATCH_SUCCESS;
  }
  const Plane plane = plane_of(flags);
  if (plane == atomic_plane) observe(*state, any_atomic);
  if (state->launch.measuring == racing_threads) {
    take_part(state->launch, {pc, reinterpret_cast<uint64_t>(pointer), size, plane, false, false, value});
  } else if (state->launch.measuring == provenance) {
    trace(*state, pc, reinterpret_cast<uint64_t>(pointer), size, plane != write_plane);
  } else if (state->launch.measuring == watched_accesses) {
    watch(*state, pc, reinterpret_cast<uint64_t>(pointer), size, plane);
  } else if (state->launch.measuring == every_access) {
    touch(*state, reinterpret_cast<uint64_t>(pointer), size, plane);
  } else if (state->launch.measuring == around_wait) {
    touch_around_wait(*state, pc, reinterpret_cast<uint64_t>(pointer), size, plane);
  } else if (plane != atomic_plane) {
    touch_unless_strong(*state, pc, reinterpret_cast<uint64_t>(pointer), size);
  }
  return SANITIZER_PATCH_SUCCESS;
}

extern "C" __device__ __noinline__ SanitizerPatchResult culprit_async_copy(void* data, uint64_t pc,
                                                                           void* source, uint32_t destination,
                                                                           uint32_t size) {
  auto* state = static_cast<State*>(data);
  if (state == nullptr || state->launch.measuring == no_access) return SANITIZER_PATCH_SUCCESS;
  observe(*state, shared_write);
  if (state->launch.measuring == racing_threads) {
    take_part(state->launch, {pc, shared_place(destination, false), size, write_plane, true, true, nullptr});
    return SANITIZER_PATCH_SUCCESS;
  }
  // A copy that reads nothing, and only fills, has no source.
  if (size == 0 || source == nullptr) return SANITIZER_PATCH_SUCCESS;
  const BytesRead read = bytes_read(state->launch.zero_fill, pc, reinterpret_cast<uint64_t>(source), size);
  if (state->launch.measuring == provenance) {
    // A copy that only fills may have any address, and reading there would fault.
    const TerritoryTable& table = state->launch.tracing.table;
    trace(*state, pc, read.address, read.size, territory_at(table, read.address) != table.territory_count);
  } else if (state->launch.measuring == watched_accesses) {
    if (read.size != 0) watch(*state, pc, read.address, read.size, read_plane);
  } else if (state->launch.measuring == around_wait) {
    touch_around_wait(*state, pc, read.address, read.size, read_plane);
  } else {
    touch(*state, read.address, read.size, read_plane);
  }
  return SANITIZER_PATCH_SUCCESS;
}

extern "C" __device__ __noinline__ SanitizerPatchResult culprit_shared_access(void* data, uint64_t pc,
                                                                              void* pointer, uint32_t size,
                                                                              uint32_t flags,
                                                                              const void* value) {
  auto* state = static_cast<State*>(data);
  if (state == nullptr) return SANITIZER_PATCH_SUCCESS;
  if (state->launch.jitter_nanoseconds != 0) jitter(state->launch, pc);
  if (state->launch.measuring == no_access) return SANITIZER_PATCH_SUCCESS;
  if ((flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) != 0) observe(*state, shared_write);
  if ((flags & update_flags) == update_flags) observe(*state, any_atomic);
  if (state->launch.measuring == racing_threads)
    take_part(state->launch, {pc, shared_place(reinterpret_cast<uint64_t>(pointer), false), size,
                              plane_of(flags), true, false, value});
  return SANITIZER_PATCH_SUCCESS;
}

extern "C" __device__ __noinline__ SanitizerPatchResult culprit_remote_access(void* data, uint64_t pc,
                                                                              void* pointer, uint32_t size,
                                                                              uint32_t flags,
                                                                              const void* value) {
  if (LaunchState* launch = racing(data))
    take_part(*launch, {pc, shared_place(reinterpret_cast<uint64_t>(pointer), true), size, plane_of(flags),
                        true, false, value});
  return SANITIZER_PATCH_SUCCESS;
}

// Each of the first eight lanes for each matrix names one row.
extern "C" __device__ __noinline__ SanitizerPatchResult culprit_matrix_access(void* data, uint64_t pc,
                                                                              uint32_t address, uint32_t size,
                                                                              uint32_t flags, uint32_t count,
                                                                              const void*) {
  if (LaunchState* launch = racing(data); launch != nullptr && thread_number() % 32 < 8 * count)
    take_part(*launch, {pc, shared_place(address, false), size, plane_of(flags), true, false, nullptr});
  return SANITIZER_PATCH_SUCCESS;
}

extern "C" __device__ __noinline__ SanitizerPatchResult culprit_bulk_load(void* data, uint64_t pc, uint64_t,
                                                                          uint32_t destination, uint32_t,
                                                                          uint32_t units_and_mask, uint32_t) {
  if (LaunchState* launch = racing(data))
    take_part(*launch, {pc, shared_place(destination, true), (units_and_mask & 0xffff) * 16, write_plane,
                        true, false, nullptr});
  return SANITIZER_PATCH_SUCCESS;
}

extern "C" __device__ __noinline__ SanitizerPatchResult culprit_barrier(void* data, uint64_t, uint32_t,
                                                                        uint32_t, uint32_t) {
  if (const LaunchState* launch = racing(data); launch != nullptr && launch->meeting.tables != nullptr)
    count_barrier(*launch->meeting.tables);
  return SANITIZER_PATCH_SUCCESS;
}

extern "C" __device__ __noinline__ SanitizerPatchResult culprit_copy_wait(void* data, uint64_t, uint32_t) {
  if (LaunchState* launch = racing(data)) hold_before_wait(launch->meeting);
  return SANITIZER_PATCH_SUCCESS;
}

}  // namespace culprit::probe
