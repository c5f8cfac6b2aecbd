#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "capture_format/operation.h"
#include "driver/driver.h"

namespace culprit {

// The handles of cuMemCreate that have not been mapped yet.
class PhysicalMemory {
 public:
  void add(CUmemGenericAllocationHandle handle, MemoryKind kind) {
    const std::scoped_lock lock(mutex_);
    unmapped_[handle] = kind;
  }

  // Nothing the second time: a replay gives every mapping memory of its own.
  std::optional<MemoryKind> take(CUmemGenericAllocationHandle handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = unmapped_.extract(handle);
    return found ? std::optional(found.mapped()) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<CUmemGenericAllocationHandle, MemoryKind> unmapped_;
};

}  // namespace culprit
