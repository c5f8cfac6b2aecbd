#pragma once

#include <map>

#include "capture_format/order/precedence.h"

namespace culprit {

// Which bytes each copy from the host really sent. Mostly they are those saved when it was queued, but work
// ordered before it may have filled its source since.
class HostSources {
 public:
  HostSources(const Trace& trace, std::span<const Operation> operations, const Precedence& precedence,
              const PerOperation<bool>& reaches_host_memory);

  // The blob to send; or nothing, to send what an earlier copy of the replay left in the pinned buffer.
  std::optional<Hash> bytes_for(const Operation& copy, uint32_t transfer) const;

  // A source that was freed before its copy was known complete, or was no longer the same by then though no
  // earlier work filled it.
  struct Change {
    // The call at which the recorder saw it.
    OpId witness;
    // Nothing if the memory was gone, or if the witness is its free.
    std::optional<Hash> later_bytes;
    Sighting seen{};
  };
  using TransferKey = std::pair<OpId, uint32_t>;
  const std::map<TransferKey, Change>& changes() const { return changes_; }

 private:
  std::map<TransferKey, std::optional<Hash>> filled_late_;
  std::map<TransferKey, Change> changes_;
};

}  // namespace culprit
