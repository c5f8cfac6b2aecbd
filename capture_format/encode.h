#pragma once

#include <vector>

#include "capture_format/definitions.h"
#include "capture_format/operation.h"

namespace culprit {

// Turns entries into messages, reusing its buffers. Each result is valid until the next call.
class Encoder {
 public:
  Bytes operation(const Operation& operation, uint64_t serial);
  Bytes live_object(const Operation& creation);
  Bytes definition(const Definition& definition);

 private:
  template <class Fill>
  Bytes encode(const Fill& fill);

  // Cap'n Proto wants its first segment zeroed, and leaves it so.
  std::vector<uint64_t> first_segment_ = std::vector<uint64_t>(1024);
  std::vector<std::byte> message_;
};

}  // namespace culprit
