#include "capture_format/file/blob_store.h"

#include <zstd.h>

#include <cstring>

#include "base/error.h"

namespace culprit {
namespace {

// zstd needs 4 bytes for each block of 128 KiB.
constexpr uint64_t best_compression = 32 << 10;

}  // namespace

Hash BlobStore::add(const Record& record) {
  if (record.kind == RecordKind::blob) {
    blobs_.try_emplace(record.checksum, Blob{record.payload, record.payload.size()});
    return record.checksum;
  }
  PackedBlobHeader header;
  if (record.payload.size() < sizeof header) throw BadInput("it is corrupt: a packed blob has no header");
  std::memcpy(&header, record.payload.data(), sizeof header);
  const Bytes frame = record.payload.subspan(sizeof header);
  if (ZSTD_getFrameContentSize(frame.data(), frame.size()) != header.size ||
      header.size / best_compression > frame.size()) {
    throw BadInput("it is corrupt: a packed blob has the wrong size");
  }
  blobs_.try_emplace(header.name, Blob{frame, header.size, true});
  return header.name;
}

Bytes BlobStore::get(Hash name) const {
  const Blob& blob = blobs_.at(name);
  if (!blob.packed) return blob.stored;
  if (blob.unpacked.size() != blob.size) {
    std::vector<std::byte> bytes(blob.size);
    const size_t size = ZSTD_decompress(bytes.data(), bytes.size(), blob.stored.data(), blob.stored.size());
    if (size != blob.size || hash_of(bytes) != name) {
      throw BadInput("the trace is corrupt: a packed blob does not unpack to what was saved");
    }
    blob.unpacked = std::move(bytes);
  }
  return blob.unpacked;
}

std::vector<std::byte> pack_blob(Hash name, Bytes bytes) {
  const PackedBlobHeader header{name, bytes.size()};
  std::vector<std::byte> payload(sizeof header + ZSTD_compressBound(bytes.size()));
  std::memcpy(payload.data(), &header, sizeof header);
  const size_t size = ZSTD_compress(payload.data() + sizeof header, payload.size() - sizeof header,
                                    bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  payload.resize(sizeof header + size);
  return payload;
}

}  // namespace culprit
