#pragma once

#include "base/strong.h"
#include "capture_format/file/packed_messages.h"
#include "capture_format/file/records.h"

namespace culprit {

// Where a message can be read again. It is never zero, and no two messages have the same.
using MessagePlace = Strong<struct MessagePlaceTag, uint64_t>;

// Finds the messages of a scan again, and keeps a packed run unpacked only while it is in use.
class MessageStore {
 public:
  // The messages must come in the order of the scan.
  MessagePlace add(const Record& record);
  // Threads' runs overlap in time. This keeps the message's run unpacked from its first use until this one.
  void expect(MessagePlace place);
  // The bytes last until the next call. Throws BadInput.
  Bytes get(MessagePlace place, uint32_t size);

 private:
  struct Run {
    Bytes packed;
    MessageRun unpacked;
    uint32_t expected = 0;
  };

  Run* run_of(MessagePlace place);

  std::vector<Run> runs_;
  Run* latest_ = nullptr;
};

}  // namespace culprit
