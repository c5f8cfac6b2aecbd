// Calls from after CUDA 12.4. CUPTI gives a call's arguments in their order, and so do these structs, which
// are not the recorder's. The shaped copies move no bytes.

#include <cstring>

#include "callbacks.h"

using namespace stand_in;

// NOLINTBEGIN(readability-identifier-naming)

EXPORT cuMemcpyWithAttributesAsync(void* to, const void* from, size_t size, CUmemcpyAttributes* attributes,
                                   CUstream stream) {
  const struct {
    void* to;
    const void* from;
    size_t size;
    CUmemcpyAttributes* attributes;
    CUstream stream;
  } arguments{to, from, size, attributes, stream};
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemcpyWithAttributesAsync>(arguments, [](const auto& p) {
    if (p.attributes == nullptr) return CUDA_ERROR_INVALID_VALUE;
    std::memcpy(p.to, p.from, p.size);
    return CUDA_SUCCESS;
  });
}

EXPORT cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* members, unsigned long long flags,
                            CUstream stream) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemcpy3DBatchAsync_v2>(
      cuMemcpy3DBatchAsync_v2_params{count, members, flags, stream}, succeed);
}

EXPORT cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP* member, unsigned long long flags,
                                     CUstream stream) {
  const struct {
    CUDA_MEMCPY3D_BATCH_OP* member;
    unsigned long long flags;
    CUstream stream;
  } arguments{member, flags, stream};
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemcpy3DWithAttributesAsync>(arguments, succeed);
}

// It refuses a mode of 0, to show that the caller's arrives.
EXPORT cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void* data, unsigned mode) {
  struct Arguments {
    CUstream stream;
    CUhostFn function;
    void* data;
    unsigned mode;
  };
  Arguments queued{};
  const CUresult result = with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuLaunchHostFunc_v2>(
      Arguments{stream, function, data, mode},
      [&](const Arguments& p) { return p.mode != 0 ? answer(&queued, p) : CUDA_ERROR_INVALID_VALUE; });
  if (result == CUDA_SUCCESS) queued.function(queued.data);
  return result;
}

// NOLINTEND(readability-identifier-naming)
