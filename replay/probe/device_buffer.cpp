#include "replay/probe/device_buffer.h"

#include <bit>

#include "base/error.h"
#include "base/units.h"

namespace culprit {

DeviceBuffer::DeviceBuffer(uint64_t size, Where where) : size_(size), where_(where) {
  const CUresult result = where == Where::device ? cuda().cuMemAlloc(&address_, size)
                                                 : cuda().cuMemHostAlloc(reinterpret_cast<void**>(&address_),
                                                                         size, CU_MEMHOSTALLOC_DEVICEMAP);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw CannotTell(std::format("measuring needs {} more memory than is free here", format_size(size)));
  }
  check(result, "allocating the probe's memory");
  check(cuda().cuMemsetD8Async(address_, 0, size, nullptr), "clearing the probe's memory");
  wait_for_gpu();
}

DeviceBuffer::~DeviceBuffer() {
  if (where_ == Where::device) {
    cuda().cuMemFree(address_);
  } else {
    cuda().cuMemFreeHost(as<void>());
  }
}

const uint64_t* send(std::span<const uint64_t> words, std::optional<DeviceBuffer>& buffer, CUstream stream) {
  if (!buffer || buffer->size() < words.size_bytes()) buffer.emplace(std::bit_ceil(words.size_bytes()));
  check(cuda().cuMemcpyAsync(buffer->address(), reinterpret_cast<CUdeviceptr>(words.data()),
                             words.size_bytes(), stream),
        "measuring footprints");
  return buffer->as<uint64_t>();
}

}  // namespace culprit
