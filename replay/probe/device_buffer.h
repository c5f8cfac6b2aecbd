#pragma once

#include <optional>
#include <span>

#include "driver/driver.h"

namespace culprit {

// The probe's own memory, which the GPU can address.
class DeviceBuffer {
 public:
  enum class Where { device, pinned };

  // It starts zeroed. Throws CannotTell if there is no room.
  explicit DeviceBuffer(uint64_t size, Where where = Where::device);
  DeviceBuffer(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  uint64_t size() const { return size_; }
  CUdeviceptr address() const { return address_; }
  template <class Element>
  Element* as() const {
    return reinterpret_cast<Element*>(address_);
  }

 private:
  uint64_t size_;
  Where where_;
  CUdeviceptr address_ = 0;
};

// Queues a copy of the words into the buffer, which grows to hold them, and gives their place there.
const uint64_t* send(std::span<const uint64_t> words, std::optional<DeviceBuffer>& buffer, CUstream stream);

}  // namespace culprit
