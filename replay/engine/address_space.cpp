#include "replay/engine/address_space.h"

#include <sys/mman.h>
#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"

namespace culprit {
namespace {

// The driver honours a wanted address only at this alignment.
constexpr uint64_t reservation_size = uint64_t{32} << 20;
// Stream-ordered pools lie below this address, among the driver's fixed ranges.
constexpr Address above_pools{uint64_t{1} << 44};
// How far a signed 32-bit index into elements of 16 bytes reaches.
constexpr uint64_t margin_size = uint64_t{32} << 30;

// Takes whatever is free of these addresses, so that nothing is put there later.
void keep_empty(Range range) {
  std::vector<Range> parts{range};
  while (!parts.empty()) {
    const Range part = parts.back();
    parts.pop_back();
    auto* wanted = reinterpret_cast<void*>(part.begin.value);
    void* given = mmap(wanted, part.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (given == wanted || given == MAP_FAILED) continue;
    munmap(given, part.size);
    if (const uint64_t half = part.size / 2 / reservation_size * reservation_size; half != 0)
      parts.insert(parts.end(), {{part.begin, half}, {part.begin + half, part.size - half}});
  }
}

}  // namespace

void fence_off_pools(const Model& model) {
  std::vector<Range> pools;
  for (const Allocation& allocation : model.allocations()) {
    const Range reserved = rounded_out(allocation.range, reservation_size);
    if (reserved.end() < above_pools) pools.push_back({reserved.begin, reserved.size + 2 * reservation_size});
  }
  for (const Range pool : joined(std::move(pools))) {
    // With no MAP_FIXED it replaces nothing. If it lands elsewhere, reserving says so.
    auto* fence = reinterpret_cast<void*>(pool.end().value - reservation_size);
    std::ignore = mmap(fence, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
}

// Managed memory cannot be placed, and pinned memory behaves the same.
AddressSpace::Location AddressSpace::location_of(MemoryKind kind) {
  return host_can_write(kind) ? Location::host : Location::device;
}

AddressSpace::AddressSpace(const Model& model, CUdevice device) : device_(device) {
  std::vector<std::pair<Range, Location>> uses;
  std::set<std::pair<Address, uint64_t>> seen;
  std::set<Address> bounds;
  for (const Allocation& allocation : model.allocations()) {
    const Range pages = rounded_out(allocation.range, gpu_page_size);
    if (allocation.kind == MemoryKind::registered || !seen.emplace(pages.begin, pages.size).second) continue;
    uses.emplace_back(pages, location_of(allocation.kind));
    bounds.insert({pages.begin, pages.end()});
  }
  std::map<Address, Extent> used;
  for (const auto& [pages, location] : uses) {
    for (auto bound = bounds.find(pages.begin); *bound < pages.end(); ++bound) {
      used.try_emplace(*bound, Extent{{*bound, *std::next(bound) - *bound}, location});
    }
  }
  for (const auto& [begin, extent] : used) extents_.push_back(extent);
  reserve();
  keep_margins_empty();
}

std::vector<Range> AddressSpace::merged(uint64_t unit) const {
  std::vector<Range> ranges;
  ranges.reserve(extents_.size());
  for (const Extent& extent : extents_) ranges.push_back(rounded_out(extent.range, unit));
  return joined(std::move(ranges));
}

void AddressSpace::reserve() const {
  for (const Range range : merged(reservation_size)) {
    CUdeviceptr given = 0;
    if (cuda().cuMemAddressReserve(&given, range.size, 0, range.begin.value, 0) != CUDA_SUCCESS ||
        given != range.begin.value) {
      throw AddressesTaken(
          std::format("the driver would not give back the recorded addresses at {:#x}", range.begin));
    }
  }
}

// A wild index must fault here too, and not land in the worker's own buffers.
void AddressSpace::keep_margins_empty() const {
  // The main thread's stack grows into the addresses below it.
  constexpr uint64_t stack_room = uint64_t{1} << 30;
  const Address stack{reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - stack_room};
  const Address limit = rounded_out({stack, 1}, reservation_size).begin;
  std::vector<Range> surroundings;
  for (const Range range : merged(reservation_size)) {
    if (range.begin < above_pools || range.end() >= limit) continue;
    const Address begin{range.begin.value - margin_size};
    surroundings.push_back({begin, std::min(range.end() + margin_size, limit) - begin});
  }
  for (const Range range : joined(std::move(surroundings))) keep_empty(range);
}

std::span<AddressSpace::Extent> AddressSpace::extents_of(Range range) {
  const Range pages = rounded_out(range, gpu_page_size);
  const auto begin_of = [](const Extent& extent) { return extent.range.begin; };
  return {std::ranges::lower_bound(extents_, pages.begin, {}, begin_of),
          std::ranges::lower_bound(extents_, pages.end(), {}, begin_of)};
}

void AddressSpace::map(Extent& extent, Location location) {
  const auto [begin, size] = extent.range;
  const CUmemLocation on_device{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device_};
  const CUmemLocation on_host = host_memory_near(device_);
  Backing& backing = extent.backings.at(static_cast<size_t>(location));
  if (backing.handle == 0) {
    const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                         .location = location == Location::host ? on_host : on_device};
    const CUresult result = cuda().cuMemCreate(&backing.handle, size, &properties, 0);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      throw CannotTell("the replay needs more memory than is free here");
    }
    check(result, "allocating memory for the replay");
  }
  if (extent.mapped != location) {
    unmap(extent);
    check(cuda().cuMemMap(begin.value, size, 0, backing.handle, 0), "mapping the recorded addresses");
    const std::array<CUmemAccessDesc, 2> access{
        {{on_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, {on_host, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}}};
    check(cuda().cuMemSetAccess(begin.value, size, access.data(), location == Location::host ? 2 : 1),
          "mapping the recorded addresses");
    extent.mapped = location;
  }
  if (!std::exchange(backing.filled, true)) {
    check(cuda().cuMemsetD8Async(begin.value, fill_, size, nullptr), "filling memory");
  }
}

void AddressSpace::unmap(Extent& extent) {
  if (std::exchange(extent.mapped, std::nullopt)) {
    check(cuda().cuMemUnmap(extent.range.begin.value, extent.range.size), "unmapping memory");
  }
}

void AddressSpace::reset(uint8_t fill) {
  fill_ = fill;
  live_.clear();
  for (Extent& extent : extents_) {
    extent.live_allocations = 0;
    for (Backing& backing : extent.backings) backing.filled = false;
    map(extent, extent.first_use);
  }
  wait_for_gpu();
}

void AddressSpace::allocate(const Alloc& alloc) {
  if (alloc.range.size == 0) return;
  live_[alloc.range.begin] = alloc;
  for (Extent& extent : extents_of(alloc.range)) {
    ++extent.live_allocations;
    if (extent.mapped == location_of(alloc.kind)) continue;
    wait_for_gpu();
    map(extent, location_of(alloc.kind));
    wait_for_gpu();
  }
}

std::vector<Range> AddressSpace::live_on_device() const {
  std::vector<Range> ranges;
  for (const auto& [address, alloc] : live_) {
    if (is_device_memory(alloc.kind)) ranges.push_back(alloc.range);
  }
  return ranges;
}

void AddressSpace::release(Address allocation, bool unmap_unused) {
  const auto freed = live_.extract(allocation);
  if (!freed) return;
  for (Extent& extent : extents_of(freed.mapped().range)) {
    if (--extent.live_allocations != 0 || !unmap_unused) continue;
    wait_for_gpu();
    unmap(extent);
  }
}

}  // namespace culprit
