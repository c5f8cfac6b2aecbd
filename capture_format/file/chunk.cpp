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

Chunk Chunk::start(std::byte* place, SegmentId segment, uint64_t capacity) {
  const Chunk chunk(place, segment, capacity);
  publish((new (place) ChunkHeader{segment, capacity})->committed, 0, chunk.owner());
  return chunk;
}

Hash Chunk::commit(RecordKind kind, Bytes payload) {
  std::byte* place = contents() + used_;
  std::ranges::copy(payload, place + sizeof(RecordHeader));
  // The next record would otherwise wait for memory.
  for (size_t line = 0; line < prefetched_lines; ++line)
    __builtin_prefetch(place + record_footprint(payload.size()) + 64 * (line + 1), 1);
  // Hashed where it now lies: a racing program may be changing the original.
  const RecordHeader record{kind, payload.size(), hash_of({place + sizeof(RecordHeader), payload.size()})};
  std::memcpy(place, &record, sizeof record);
  used_ += record_footprint(payload.size());
  publish(reinterpret_cast<ChunkHeader*>(place_)->committed, used_, owner_);
  return record.checksum;
}

void set_stopped(std::atomic<StopReason>& stopped, StopReason& in_file, StopReason reason) {
  StopReason running = StopReason::none;
  if (stopped.compare_exchange_strong(running, reason)) std::atomic_ref(in_file).store(reason);
}

}  // namespace culprit
