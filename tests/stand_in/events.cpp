// Events and queries. All work is done, unless a test has said that the next queries are to fail.

#include "callbacks.h"

using namespace stand_in;

namespace {

std::atomic<bool> busy = false;

constexpr auto query = [](auto) { return busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; };

}  // namespace

EXPORT stand_in_set_busy(int value) {
  busy = value != 0;
  return CUDA_SUCCESS;
}

// NOLINTBEGIN(readability-identifier-naming)

EXPORT cuEventCreate(CUevent* event, unsigned flags) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuEventCreate>(
      cuEventCreate_params{event, flags},
      [](const auto& p) { return answer(p.phEvent, new_handle<CUevent>()); });
}

EXPORT cuEventRecord(CUevent event, CUstream stream) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuEventRecord>(cuEventRecord_params{event, stream},
                                                               [](auto) { return CUDA_SUCCESS; });
}

EXPORT cuEventQuery(CUevent event) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuEventQuery>(cuEventQuery_params{event}, query);
}

EXPORT cuStreamQuery(CUstream stream) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuStreamQuery>(cuStreamQuery_params{stream}, query);
}

// NOLINTEND(readability-identifier-naming)
