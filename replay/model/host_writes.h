#pragma once

#include "capture_format/order/precedence.h"

namespace culprit {

// One saved piece of host memory, for a replay to put in place.
struct HostPatch {
  Address address;
  Hash contents;
  // Where GPU work may be using the piece, only the bytes that differ from the last look are the host's.
  bool only_changes = false;
  // Nothing stands for zeros.
  std::optional<Hash> last_look;
};

void apply(const HostPatch& patch, const BlobStore& blobs, std::byte* memory);

// What a replay must write, and when, for kernels to find in host memory what they found in the recording.
class HostWrites {
 public:
  HostWrites(const Trace& trace, std::span<const Operation> operations, const Precedence& precedence,
             const PerOperation<bool>& runs);

  std::span<const HostPatch> patches(OpId host_write) const;

  // Unfinished work that may have made a change itself. The write must follow it, or it would be made twice.
  const std::unordered_map<OpId, std::vector<OpId>>& waits() const { return waits_; }

 private:
  std::unordered_map<OpId, std::vector<HostPatch>> patches_;
  std::unordered_map<OpId, std::vector<OpId>> waits_;
};

}  // namespace culprit
