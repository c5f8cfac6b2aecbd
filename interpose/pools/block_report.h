#pragma once

#include <optional>

#include "capture_format/operation.h"

namespace culprit {

// What a pool did with one of its blocks.
struct BlockReport {
  Block::Event event{};
  Pool pool = Pool::pytorch;
  const void* address = nullptr;
  // As the program asked for it.
  uint64_t size = 0;
  // A CUstream, which may be dead. Null is the legacy stream.
  std::optional<void*> stream;
  // For a pool that is private to graphs. The recorder sees for itself whether the stream is capturing.
  bool for_graph = false;
};

}  // namespace culprit
