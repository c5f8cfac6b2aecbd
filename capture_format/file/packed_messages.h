#pragma once

#include <functional>
#include <vector>

#include "base/range.h"

namespace culprit {

// Messages in a row, as a packed_messages record holds them. Neighbours are much alike, and one checksum
// serves them all.
class MessageRun {
 public:
  // A reader unpacks a whole run for any message in it, and a cut in the file loses all of it.
  static constexpr size_t most_bytes = 256 << 10;

  MessageRun() = default;
  // Throws BadInput.
  explicit MessageRun(Bytes packed);

  // False if there is no room for it.
  bool add(Bytes message);
  // Throws BadInput.
  void for_each(const std::function<void(Bytes message, uint32_t offset)>& visit) const;
  // The message that `for_each` gives with this offset. Throws BadInput.
  Bytes at(uint32_t offset) const;

  bool empty() const { return bytes_.empty(); }
  std::vector<std::byte> packed() const;

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace culprit
