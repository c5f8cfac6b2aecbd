#include "replay/probe/blind_spots.h"

#include <algorithm>

#include "driver/driver.h"

namespace culprit {
namespace {

std::vector<Range> ranges_from(const std::vector<Address>& pointers, const AllocationMap& memory) {
  std::map<Address, Address> lowest_by_end;
  for (const Address pointer : pointers) {
    const Allocation* allocation = memory.last_at(pointer);
    if (allocation == nullptr || allocation->freed_by) continue;
    Address& lowest = lowest_by_end.try_emplace(allocation->range.end(), pointer).first->second;
    lowest = std::min(lowest, pointer);
  }
  std::vector<Range> ranges;
  ranges.reserve(lowest_by_end.size());
  for (const auto [end, lowest] : lowest_by_end) ranges.push_back({lowest, end - lowest});
  return ranges;
}

}  // namespace

std::vector<Range> ranges_in_arguments(const Launch& launch, const AllocationMap& memory) {
  return ranges_from(argument_words(launch), memory);
}

// A map is 128 opaque bytes, aligned to 64 within its parameter. It begins with its tensor's address.
// A struct that only looks like one costs a comparison, and is then seen to have been touched in plain sight.
std::vector<Range> ranges_in_tensor_maps(const Launch& launch, const Kernel& kernel,
                                         const AllocationMap& memory) {
  constexpr uint64_t alignment = 64;
  const std::vector<Address> words = argument_words(launch);
  std::vector<Address> tensors;
  for (const Parameter parameter : kernel.parameters) {
    if (parameter.offset % 16 != 0 || parameter.size % alignment != 0) continue;
    const uint64_t end =
        std::min<uint64_t>(uint64_t{parameter.offset} + parameter.size, launch.arguments.size());
    for (uint64_t offset = parameter.offset; offset + sizeof(CUtensorMap) <= end; offset += alignment) {
      tensors.push_back(words[offset / sizeof(Address)]);
    }
  }
  return ranges_from(tensors, memory);
}

}  // namespace culprit
