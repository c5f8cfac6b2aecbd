#pragma once

#include <map>

#include "capture_format/file/chunk.h"

namespace culprit {

// The reclaimed chunks of a mapped file. Each change is one store, so a kill leaves the chunks in a chain.
class FreeSpace {
 public:
  // Marks the chunk, and never hands it out.
  static void abandon(const Chunk& chunk);
  void reclaim(const Chunk& chunk);
  // An empty chunk of at least this capacity; none if no reclaimed one is large enough.
  Chunk take(SegmentId segment, uint64_t capacity);

  uint64_t bytes() const { return bytes_; }

 private:
  // With their capacities. No two are neighbours.
  std::map<std::byte*, uint64_t> chunks_;
  uint64_t bytes_ = 0;
};

}  // namespace culprit
