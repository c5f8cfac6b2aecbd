#include "capture_format/file/blob_store.h"

#include <cstring>

#include "base/error.h"
#include "capture_format/file/compression.h"

namespace culprit {

Hash BlobStore::add(const Record& record) {
  if (record.kind == RecordKind::blob) {
    blobs_.try_emplace(record.checksum, Blob{record.payload, record.payload.size()});
    return record.checksum;
  }
  PackedBlobHeader header;
  if (record.payload.size() < sizeof header) throw BadInput("it is corrupt: a packed blob has no header");
  std::memcpy(&header, record.payload.data(), sizeof header);
  const Bytes frame = record.payload.subspan(sizeof header);
  if (claimed_size(frame) != header.size) throw BadInput("it is corrupt: a packed blob has the wrong size");
  blobs_.try_emplace(header.name, Blob{frame, header.size, true});
  return header.name;
}

Bytes BlobStore::get(Hash name) const {
  const Blob& blob = blobs_.at(name);
  if (!blob.packed) return blob.stored;
  if (blob.unpacked.size() != blob.size) {
    std::vector<std::byte> bytes(blob.size);
    if (!decompress(blob.stored, bytes) || hash_of(bytes) != name) {
      throw BadInput("the trace is corrupt: a packed blob does not unpack to what was saved");
    }
    blob.unpacked = std::move(bytes);
  }
  return blob.unpacked;
}

std::vector<std::byte> pack_blob(Hash name, Bytes bytes) {
  const PackedBlobHeader header{name, bytes.size()};
  std::vector<std::byte> payload(sizeof header);
  std::memcpy(payload.data(), &header, sizeof header);
  append_compressed(payload, bytes);
  return payload;
}

}  // namespace culprit
