#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "capture_format/file/records.h"

namespace culprit {

// A trace's bulk bytes, by content hash. It points into the mapped file.
class BlobStore {
 public:
  // Gives the blob's name.
  Hash add(const Record& record);
  bool contains(Hash name) const { return blobs_.contains(name); }
  uint64_t size_of(Hash name) const { return blobs_.at(name).size; }

  // Unpacks on first use, and keeps the result for the life of the store. Throws BadInput.
  Bytes get(Hash name) const;

 private:
  struct Blob {
    Bytes stored;
    uint64_t size = 0;
    bool packed = false;
    mutable std::vector<std::byte> unpacked;
  };
  std::unordered_map<Hash, Blob> blobs_;
};

// The payload of a packed_blob record for these bytes.
std::vector<std::byte> pack_blob(Hash name, Bytes bytes);

}  // namespace culprit
