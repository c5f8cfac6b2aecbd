#pragma once

#include "capture_format/file/layout.h"

// Writing into a mapped chunk, so that a kill between any two instructions leaves it whole.

namespace culprit {

void publish(GuardedSize& field, uint64_t size, uint64_t owner);

ChunkHeader* start_chunk(std::byte* place, SegmentId segment, uint64_t capacity);

inline bool has_room(const ChunkHeader& chunk, uint64_t footprint) {
  return sizeof chunk + chunk.committed.size() + footprint <= chunk.capacity;
}

inline const RecordHeader& first_record(const ChunkHeader& chunk) {
  return *reinterpret_cast<const RecordHeader*>(&chunk + 1);
}

// The chunk must have room. Gives the record's checksum.
Hash commit_record(ChunkHeader& chunk, RecordKind kind, Bytes payload);

// The first reason stands.
void set_stopped(StopReason& field, StopReason reason);
StopReason get_stopped(StopReason& field);

}  // namespace culprit
