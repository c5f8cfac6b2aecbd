#include "capture_format/file/chunk.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace culprit {
namespace {

constexpr size_t prefetched_lines = 4;

}  // namespace

void publish(GuardedSize& field, uint64_t size, uint64_t owner) {
  std::atomic_ref(field.word).store(GuardedSize::of(size, owner).word, std::memory_order_release);
  // Space that a ring has given up must not be overwritten any earlier.
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

ChunkHeader* start_chunk(std::byte* place, SegmentId segment, uint64_t capacity) {
  auto* chunk = new (place) ChunkHeader{segment, capacity};
  publish(chunk->committed, 0, chunk->owner());
  return chunk;
}

Hash commit_record(ChunkHeader& chunk, RecordKind kind, Bytes payload) {
  const uint64_t used = chunk.committed.size();
  std::byte* place = reinterpret_cast<std::byte*>(&chunk + 1) + used;
  std::ranges::copy(payload, place + sizeof(RecordHeader));
  // The next record would otherwise wait for memory.
  for (size_t line = 0; line < prefetched_lines; ++line)
    __builtin_prefetch(place + record_footprint(payload.size()) + 64 * (line + 1), 1);
  // Hashed where it now lies: a racing program may be changing the original.
  const RecordHeader record{kind, payload.size(), hash_of({place + sizeof(RecordHeader), payload.size()})};
  std::memcpy(place, &record, sizeof record);
  publish(chunk.committed, used + record_footprint(payload.size()), chunk.owner());
  return record.checksum;
}

void set_stopped(StopReason& field, StopReason reason) {
  StopReason running = StopReason::none;
  std::atomic_ref(field).compare_exchange_strong(running, reason);
}

StopReason get_stopped(StopReason& field) { return std::atomic_ref(field).load(); }

}  // namespace culprit
