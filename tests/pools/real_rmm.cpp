// Uses the real librmm. Its CUDA runtime cannot start on the stand-in driver, so its one copy is replaced.

#include <array>
#include <rmm/device_buffer.hpp>
#include <rmm/mr/callback_memory_resource.hpp>
#include <utility>

#include "arena.h"

RMM_NAMESPACE_BEGIN
namespace detail {
__attribute__((visibility("default"))) cudaError_t memcpy_async(void* to, const void* from, size_t bytes,
                                                                cuda::stream_ref) {
  return static_cast<cudaError_t>(cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(to), from, bytes));
}
}  // namespace detail
RMM_NAMESPACE_END

// Gives 1 if running out of memory threw.
extern "C" __attribute__((visibility("default"))) int use_buffers() {
  Arena arena;
  const cuda::stream_ref stream{arena.stream()};
  const rmm::mr::callback_memory_resource resource(
      [&](size_t bytes, auto, void*) { return arena.allocate(bytes); },
      [](void* block, size_t, auto, void*) { Arena::deallocate(block); });

  const rmm::device_buffer empty(0, stream, resource);
  const std::array<char, 256> bytes{};
  rmm::device_buffer copy(bytes.data(), bytes.size(), stream, resource);
  rmm::device_buffer moved(std::move(copy));
  moved.resize(10, stream);
  moved.reserve(300, stream);
  moved.resize(400, stream);
  moved.resize(20, stream);
  moved.shrink_to_fit(stream);
  try {
    moved.resize(1 << 20, stream);
  } catch (const std::bad_alloc&) {
    return 1;
  }
  return 0;
}
