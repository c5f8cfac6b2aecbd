#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "capture_format/operation.h"
#include "driver/driver.h"

namespace culprit {

// The handles of cuMemCreate that have not been mapped yet.
class PhysicalMemory {
 public:
  void add(CUmemGenericAllocationHandle handle, const Alloc& alloc) {
    const std::scoped_lock lock(mutex_);
    unmapped_[handle] = alloc;
    if (is_device_memory(alloc.kind)) device_bytes_ += alloc.range.size;
  }

  // Nothing the second time: a replay gives every mapping memory of its own.
  std::optional<MemoryKind> take(CUmemGenericAllocationHandle handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = unmapped_.extract(handle);
    if (!found) return std::nullopt;
    if (is_device_memory(found.mapped().kind)) device_bytes_ -= found.mapped().range.size;
    return found.mapped().kind;
  }

  uint64_t unmapped_device_bytes() const { return device_bytes_; }

 private:
  std::mutex mutex_;
  std::unordered_map<CUmemGenericAllocationHandle, Alloc> unmapped_;
  std::atomic<uint64_t> device_bytes_ = 0;
};

}  // namespace culprit
