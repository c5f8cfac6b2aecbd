#pragma once

#include <atomic>

#include "capture_format/file/layout.h"

// Writing into a mapped chunk, so that a kill between any two instructions leaves it whole.
//
// Writers never read a size back from the file. Another program can truncate or overwrite it at any moment,
// and a size from there could send a write anywhere.

namespace culprit {

void publish(GuardedSize& field, uint64_t size, uint64_t owner);

// A writer's handle on a chunk. A default one stands for none, and has no room.
class Chunk {
 public:
  Chunk() = default;
  // For an empty chunk. It writes nothing.
  Chunk(std::byte* place, SegmentId segment, uint64_t capacity)
      : place_(place),
        segment_(segment),
        capacity_(capacity),
        owner_(ChunkHeader{segment, capacity}.owner()) {}
  // Writes the header too.
  static Chunk start(std::byte* place, SegmentId segment, uint64_t capacity);

  explicit operator bool() const { return place_ != nullptr; }
  std::byte* place() const { return place_; }
  std::byte* contents() const { return place_ + sizeof(ChunkHeader); }
  SegmentId segment() const { return segment_; }
  uint64_t capacity() const { return capacity_; }
  uint64_t owner() const { return owner_; }

  bool has_room(uint64_t footprint) const { return sizeof(ChunkHeader) + used_ + footprint <= capacity_; }
  // It must have room. Gives the record's checksum.
  Hash commit(RecordKind kind, Bytes payload);

 private:
  std::byte* place_ = nullptr;
  SegmentId segment_ = reclaimed;
  uint64_t capacity_ = 0;
  uint64_t owner_ = 0;
  uint64_t used_ = 0;
};

// The first reason stands. It goes to `in_file` too.
void set_stopped(std::atomic<StopReason>& stopped, StopReason& in_file, StopReason reason);

}  // namespace culprit
