#include "capture_format/file/ring.h"

namespace culprit {

Ring::Ring(const Chunk& holder)
    : header_(*reinterpret_cast<RingHeader*>(holder.contents())),
      space_(holder.contents() + sizeof header_),
      size_(holder.capacity() - sizeof(ChunkHeader) - sizeof header_),
      owner_(holder.owner()) {}

bool Ring::make_room(SegmentId current, uint64_t bytes) {
  // A full ring would look empty, so some bytes always stay free.
  while (size_ - (head_ + size_ - tail_) % size_ <= bytes) {
    if (!reclaims_ || chunks_.empty() || chunks_.front().segment() == current) return false;
    const SegmentId oldest = chunks_.front().segment();
    while (!chunks_.empty() &&
           (chunks_.front().segment() == oldest || chunks_.front().segment() == reclaimed)) {
      tail_ = (tail_ + chunks_.front().capacity()) % size_;
      chunks_.pop_front();
    }
    publish(header_.tail, tail_, owner_);
  }
  return true;
}

Chunk Ring::place(SegmentId current, SegmentId segment, uint64_t capacity) {
  if (!make_room(current, capacity)) return {};
  chunks_.push_back(Chunk::start(space_ + head_, segment, capacity));
  head_ = (head_ + capacity) % size_;
  publish(header_.head, head_, owner_);
  return chunks_.back();
}

Chunk Ring::add_chunk(SegmentId segment, uint64_t capacity) {
  // No chunk runs round the end: a filler takes what is left there, which always holds a header.
  const uint64_t left = size_ - head_;
  if (left < capacity + sizeof(ChunkHeader) && !place(segment, reclaimed, left)) return {};
  return place(segment, segment, capacity);
}

void Ring::stop_reclaiming(SegmentId current, uint64_t room) {
  make_room(current, room);
  reclaims_ = false;
}

void Ring::clear() {
  chunks_.clear();
  tail_ = head_ = 0;
}

}  // namespace culprit
