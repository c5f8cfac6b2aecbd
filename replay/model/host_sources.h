#pragma once

#include <map>

#include "capture_format/precedence.h"

namespace culprit {

// Which bytes each copy from the host really sent. Mostly they are those saved when it was queued, but work
// ordered before it may have filled its source since.
class HostSources {
 public:
  HostSources(const Trace& trace, std::span<const Operation> operations, const Precedence& precedence,
              const PerOperation<bool>& reaches_host_memory);

  // The blob to send; or nothing, to send what an earlier copy of the replay left in the pinned buffer.
  std::optional<Hash> bytes_for(const Operation& copy, uint32_t transfer) const;

 private:
  std::map<std::pair<OpId, uint32_t>, std::optional<Hash>> filled_late_;
};

}  // namespace culprit
