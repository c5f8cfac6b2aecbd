#include "capture_format/file/compression.h"

#include <zstd.h>

#include <stdexcept>

namespace culprit {
namespace {

// zstd needs 4 bytes for each block of 128 KiB.
constexpr uint64_t best_compression = 32 << 10;

}  // namespace

void append_compressed(std::vector<std::byte>& out, Bytes bytes) {
  const size_t start = out.size();
  out.resize(start + ZSTD_compressBound(bytes.size()));
  const size_t size = ZSTD_compress(&out[start], out.size() - start, bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  out.resize(start + size);
}

std::optional<uint64_t> claimed_size(Bytes frame) {
  // zstd tells an error by a size near 2^64.
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  return size / best_compression <= frame.size() ? std::optional(size) : std::nullopt;
}

bool decompress(Bytes frame, std::span<std::byte> out) {
  return ZSTD_decompress(out.data(), out.size(), frame.data(), frame.size()) == out.size();
}

}  // namespace culprit
