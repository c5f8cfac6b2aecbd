#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/mapped_file.h"
#include "capture_format/ids.h"

namespace culprit {

// Pinned memory of the recorder's own, through which it takes bytes off a GPU without waiting for it. None is
// ever given back, because that waits for the GPU, where a collective may be waiting for this very thread.
class Staging {
 public:
  static constexpr uint64_t most_bytes = uint64_t{4} << 30;

  // It can be used again once it and its neighbours are gone. Null if there is no room.
  std::shared_ptr<std::byte> take(ContextId context, uint64_t size);

 private:
  struct Chunk {
    // It is pinned only for as long as this lasts.
    ContextId context;
    Mapping memory;
    uint64_t size = 0;
    uint64_t used = 0;
  };

  std::shared_ptr<Chunk> chunk_with_room(ContextId context, uint64_t size);

  std::mutex mutex_;
  std::vector<std::shared_ptr<Chunk>> chunks_;
  uint64_t bytes_ = 0;
};

}  // namespace culprit
