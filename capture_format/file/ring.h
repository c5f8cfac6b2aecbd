#pragma once

#include <deque>

#include "capture_format/file/chunk.h"

namespace culprit {

// Hands out the ring's space as chunks, and reclaims its oldest segments, whole, to do so. One thread at a
// time may use it, but any may stop it.
class Ring {
 public:
  // Takes the result of ChunkFile::add_ring.
  explicit Ring(const Chunk& holder);

  // The capacity of a holder in which one chunk after another, this much in all, just fits.
  static uint64_t holder_for(uint64_t chunk_bytes) {
    return chunk_bytes + 2 * sizeof(ChunkHeader) + sizeof(RingHeader);
  }

  uint64_t size() const { return size_; }

  // Segments must come in rising order. None if there is no room but that of `segment` itself.
  Chunk add_chunk(SegmentId segment, uint64_t capacity);

  // Frees this much if it can, and then never reclaims again.
  void stop_reclaiming(SegmentId current, uint64_t room);

  // For a holder that has been written afresh.
  void clear();

  void stop(StopReason reason) { set_stopped(stopped_, header_.stopped, reason); }
  StopReason stopped() const { return stopped_; }

 private:
  bool make_room(SegmentId current, uint64_t bytes);
  Chunk place(SegmentId current, SegmentId segment, uint64_t capacity);

  RingHeader& header_;
  std::byte* space_;
  uint64_t size_;
  uint64_t owner_;
  // From the tail to the head.
  std::deque<Chunk> chunks_;
  uint64_t tail_ = 0;
  uint64_t head_ = 0;
  bool reclaims_ = true;
  std::atomic<StopReason> stopped_ = StopReason::none;
};

}  // namespace culprit
