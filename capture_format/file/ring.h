#pragma once

#include "capture_format/file/layout.h"

namespace culprit {

// Hands out the ring's space as chunks, and reclaims its oldest segments, whole, to do so. One thread at a
// time may use it, but any may stop it.
class Ring {
 public:
  // Takes the result of ChunkFile::add_ring.
  explicit Ring(ChunkHeader& holder);

  // The capacity of a holder in which one chunk after another, this much in all, just fits.
  static uint64_t holder_for(uint64_t chunk_bytes) {
    return chunk_bytes + 2 * sizeof(ChunkHeader) + sizeof(RingHeader);
  }

  uint64_t size() const { return size_; }

  // Segments must come in rising order. Null if there is no room but that of `segment` itself.
  ChunkHeader* add_chunk(SegmentId segment, uint64_t capacity);

  // Frees this much if it can, and then never reclaims again.
  void stop_reclaiming(SegmentId current, uint64_t room);

  void stop(StopReason reason);
  StopReason stopped() const;

 private:
  ChunkHeader& chunk_at(uint64_t offset) const { return *reinterpret_cast<ChunkHeader*>(space_ + offset); }
  bool make_room(SegmentId current, uint64_t bytes);
  ChunkHeader* place(SegmentId current, SegmentId segment, uint64_t capacity);

  RingHeader& header_;
  std::byte* space_;
  uint64_t size_;
  uint64_t owner_;
  bool reclaims_ = true;
};

}  // namespace culprit
