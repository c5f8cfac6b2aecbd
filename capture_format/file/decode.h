#pragma once

#include "capture_format/definitions.h"
#include "capture_format/operation.h"
#include "capture_format/status.h"

namespace culprit {

struct StoredOperation {
  Operation operation;
  // Zero for a live object at the opening of a segment.
  uint64_t serial = 0;
};

// Checks what the schema promises of one message by itself. Throws BadInput.
std::variant<StoredOperation, Definition> decode_entry(Bytes message);
// The status that a process's definition may carry. Nothing for any other message.
std::optional<Status> decode_status(Bytes message);

}  // namespace culprit
