#include "capture_format/file/ring.h"

#include "capture_format/file/chunk.h"

namespace culprit {

Ring::Ring(ChunkHeader& holder)
    : header_(*reinterpret_cast<RingHeader*>(&holder + 1)),
      space_(reinterpret_cast<std::byte*>(&header_ + 1)),
      size_(holder.capacity - sizeof holder - sizeof header_),
      owner_(holder.owner()) {}

bool Ring::make_room(SegmentId current, uint64_t bytes) {
  const uint64_t head = header_.head.size();
  // A full ring would look empty, so some bytes always stay free.
  for (uint64_t tail = header_.tail.size(); size_ - (head + size_ - tail) % size_ <= bytes;) {
    const SegmentId oldest = chunk_at(tail).segment;
    if (!reclaims_ || tail == head || oldest == current) return false;
    while (tail != head && (chunk_at(tail).segment == oldest || chunk_at(tail).segment == reclaimed)) {
      tail = (tail + chunk_at(tail).capacity) % size_;
    }
    publish(header_.tail, tail, owner_);
  }
  return true;
}

ChunkHeader* Ring::place(SegmentId current, SegmentId segment, uint64_t capacity) {
  if (!make_room(current, capacity)) return nullptr;
  const uint64_t head = header_.head.size();
  ChunkHeader* chunk = start_chunk(space_ + head, segment, capacity);
  publish(header_.head, (head + capacity) % size_, owner_);
  return chunk;
}

ChunkHeader* Ring::add_chunk(SegmentId segment, uint64_t capacity) {
  // No chunk runs round the end: a filler takes what is left there, which always holds a header.
  const uint64_t left = size_ - header_.head.size();
  if (left < capacity + sizeof(ChunkHeader) && place(segment, reclaimed, left) == nullptr) return nullptr;
  return place(segment, segment, capacity);
}

void Ring::stop_reclaiming(SegmentId current, uint64_t room) {
  make_room(current, room);
  reclaims_ = false;
}

void Ring::stop(StopReason reason) { set_stopped(header_.stopped, reason); }
StopReason Ring::stopped() const { return get_stopped(header_.stopped); }

}  // namespace culprit
