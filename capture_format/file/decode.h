#pragma once

#include "capture_format/definitions.h"
#include "capture_format/operation.h"

namespace culprit {

struct StoredOperation {
  Operation operation;
  // Zero for a live object at the opening of a segment.
  uint64_t serial = 0;
};

// Checks what the schema promises of one message by itself. Throws BadInput.
std::variant<StoredOperation, Definition> decode_entry(Bytes message);

}  // namespace culprit
