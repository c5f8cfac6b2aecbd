#include "capture_format/file/packed_messages.h"

#include <cstring>

#include "base/error.h"
#include "capture_format/file/compression.h"

namespace culprit {
namespace {

[[noreturn]] void corrupt() { throw BadInput("it is corrupt: its packed operations do not unpack"); }

constexpr size_t footprint(size_t message_size) { return sizeof(uint64_t) + (message_size + 7) / 8 * 8; }

}  // namespace

MessageRun::MessageRun(Bytes packed) {
  const std::optional<uint64_t> size = claimed_size(packed);
  if (!size || *size > most_bytes) corrupt();
  bytes_.resize(*size);
  if (!decompress(packed, bytes_)) corrupt();
}

bool MessageRun::add(Bytes message) {
  const size_t offset = bytes_.size();
  const uint64_t size = message.size();
  if (offset + footprint(size) > most_bytes) return false;
  bytes_.resize(offset + footprint(size));
  std::memcpy(&bytes_[offset], &size, sizeof size);
  std::memcpy(bytes_.data() + offset + sizeof size, message.data(), size);
  return true;
}

void MessageRun::for_each(const std::function<void(Bytes, uint32_t)>& visit) const {
  for (uint32_t offset = 0; offset < bytes_.size();) {
    const Bytes message = at(offset);
    visit(message, offset);
    offset += static_cast<uint32_t>(footprint(message.size()));
  }
}

Bytes MessageRun::at(uint32_t offset) const {
  uint64_t size = 0;
  const size_t start = offset + sizeof size;
  if (start > bytes_.size()) corrupt();
  std::memcpy(&size, &bytes_[offset], sizeof size);
  if (size > bytes_.size() - start) corrupt();
  return Bytes(bytes_).subspan(start, size);
}

std::vector<std::byte> MessageRun::packed() const {
  std::vector<std::byte> payload;
  append_compressed(payload, bytes_);
  return payload;
}

}  // namespace culprit
