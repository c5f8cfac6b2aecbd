#pragma once

#include <unordered_map>
#include <unordered_set>

#include "capture_format/file/chunk_file.h"

namespace culprit {

// The contents of snapshots. Each page is a blob of the shared table in a chunk of its own, so that one
// snapshot can keep some pages of the last and let the others go.
class PageStore {
 public:
  explicit PageStore(ChunkFile& file) : file_(file) {}

  // For any thread. Nothing if the file has stopped.
  std::optional<Hash> save(Bytes page);
  void keep_only(const std::unordered_set<Hash>& wanted);

 private:
  ChunkFile& file_;
  std::mutex mutex_;
  std::unordered_map<Hash, Chunk> pages_;
};

}  // namespace culprit
