#include "capture_format/file/free_space.h"

#include <algorithm>
#include <atomic>

namespace culprit {
namespace {

constexpr uint64_t smallest_remainder = 256;

void store(uint64_t& field, uint64_t value) {
  std::atomic_ref(field).store(value, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

ChunkHeader& chunk_at(std::byte* place) { return *reinterpret_cast<ChunkHeader*>(place); }

}  // namespace

void FreeSpace::abandon(const Chunk& chunk) { store(chunk_at(chunk.place()).segment.value, reclaimed.value); }

void FreeSpace::reclaim(const Chunk& chunk) {
  abandon(chunk);
  bytes_ += chunk.capacity();
  const auto join_with_next = [this](auto first) {
    const auto second = std::next(first);
    if (second == chunks_.end() || first->first + first->second != second->first) return;
    store(chunk_at(first->first).capacity, first->second += second->second);
    chunks_.erase(second);
  };
  const auto added = chunks_.emplace(chunk.place(), chunk.capacity()).first;
  join_with_next(added);
  if (added != chunks_.begin()) join_with_next(std::prev(added));
}

Chunk FreeSpace::take(SegmentId segment, uint64_t capacity) {
  const auto found = std::ranges::find_if(chunks_, [&](const auto& free) { return free.second >= capacity; });
  if (found == chunks_.end()) return {};
  const auto [place, whole] = *found;
  chunks_.erase(found);
  ChunkHeader& header = chunk_at(place);
  const bool splits = whole - capacity >= smallest_remainder;
  if (splits) {
    Chunk::start(place + capacity, reclaimed, whole - capacity);
    store(header.capacity, capacity);
    chunks_.emplace(place + capacity, whole - capacity);
  }
  const Chunk chunk(place, segment, splits ? capacity : whole);
  bytes_ -= chunk.capacity();
  publish(header.committed, 0, chunk.owner());
  store(header.segment.value, segment.value);
  return chunk;
}

}  // namespace culprit
