// What the method costs before anything is recorded: flight mode's callbacks, and a walk of the stack and a
// breadcrumb for each piece of work. CUDA_INJECTION64_PATH loads it.

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "driver/driver.h"
#include "interpose/call_table.h"
#include "interpose/sources/cupti_library.h"
#include "interpose/stacks/unwinder.h"

namespace culprit {
namespace {

using StreamOf = CUstream (*)(const void* parameters);

template <class Parameters>
CUstream stream_of(const void* parameters) {
  const auto& given = *static_cast<const Parameters*>(parameters);
  if constexpr (requires { given.config; }) {
    return given.config->hStream;
  } else {
    return given.hStream;
  }
}

// Null for a call that queues no work.
StreamOf stream_reader(const std::string& name) {
  static const std::map<std::string, StreamOf> readers{
      {"cuLaunchKernel", stream_of<cuLaunchKernel_params>},
      {"cuLaunchKernelEx", stream_of<cuLaunchKernelEx_params>},
      {"cuLaunchCooperativeKernel", stream_of<cuLaunchCooperativeKernel_params>},
      {"cuGraphLaunch", stream_of<cuGraphLaunch_params>},
      {"cuMemcpyAsync", stream_of<cuMemcpyAsync_params>},
      {"cuMemcpyHtoDAsync", stream_of<cuMemcpyHtoDAsync_v2_params>},
      {"cuMemcpyDtoHAsync", stream_of<cuMemcpyDtoHAsync_v2_params>},
      {"cuMemcpyDtoDAsync", stream_of<cuMemcpyDtoDAsync_v2_params>},
      {"cuMemcpy2DAsync", stream_of<cuMemcpy2DAsync_v2_params>},
      {"cuMemsetD8Async", stream_of<cuMemsetD8Async_params>},
      {"cuMemsetD16Async", stream_of<cuMemsetD16Async_params>},
      {"cuMemsetD32Async", stream_of<cuMemsetD32Async_params>},
  };
  if (const auto found = readers.find(name); found != readers.end()) return found->second;
  if ((name.starts_with("cuMemcpy") || name.starts_with("cuMemset")) && !name.ends_with("Async")) {
    return [](const void*) { return CUstream{}; };
  }
  return nullptr;
}

struct Callback {
  StreamOf stream = nullptr;
  CUstream default_stream = nullptr;
  bool begins_capture = false;
};

std::array<Callback, size_t{2} * CUPTI_DRIVER_TRACE_CBID_SIZE> callbacks;
std::atomic<bool> captures_expected = false;

// A floor that silently did less would make the recorder look worse than it is.
[[noreturn]] void give_up(const char* reason) {
  std::fprintf(stderr, "floor: %s\n", reason);
  std::_Exit(EXIT_FAILURE);
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuda().cuStreamIsCapturing(stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void leave_breadcrumb(CUstream stream) {
  constexpr size_t slots = 509;
  static const CUdeviceptr words = [] {
    void* pinned = nullptr;
    if (cuda().cuMemHostAlloc(&pinned, slots * sizeof(uint64_t), CU_MEMHOSTALLOC_DEVICEMAP) != CUDA_SUCCESS) {
      give_up("no pinned memory");
    }
    std::fputs("floor: leaving breadcrumbs\n", stderr);
    return reinterpret_cast<CUdeviceptr>(pinned);
  }();
  thread_local uint64_t left = 0;
  const CUdeviceptr word = words + reinterpret_cast<uintptr_t>(stream) % slots * sizeof(uint64_t);
  if (cuda().cuStreamWriteValue64(stream, word, ++left, 0) != CUDA_SUCCESS)
    give_up("a breadcrumb was refused");
}

void take_stack() {
  std::array<void*, 128> stack;
  unw_backtrace(stack.data(), stack.size());
}

void returned(const Callback& callback, const CUpti_CallbackData& call) {
  if (callback.begins_capture) captures_expected = true;
  if (callback.stream == nullptr || *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) {
    return;
  }
  take_stack();
  CUstream stream = callback.stream(call.functionParams);
  if (stream == nullptr) stream = callback.default_stream;
  if (!captures_expected || !is_capturing(stream)) leave_breadcrumb(stream);
}

void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  thread_local bool inside = false;
  if (inside || domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite != CUPTI_API_EXIT) return;
  inside = true;
  returned(callbacks[id], call);
  inside = false;
}

void subscribe() {
  Unwinder::prepare_process();
  int cuda_version = 0;
  check(cuda().cuDriverGetVersion(&cuda_version), "asking the driver's version");
  const char* preferred = std::getenv("CULPRIT_CUPTI");
  const Cupti cupti = load_cupti(preferred != nullptr ? preferred : "", cuda_version);
  CUpti_SubscriberHandle subscriber = nullptr;
  if (cupti.subscribe(&subscriber, on_callback, nullptr) != CUPTI_SUCCESS) give_up("CUPTI refused to start");

  for (uint32_t id = 1; id < callbacks.size(); ++id) {
    const char* name = nullptr;
    if (cupti.callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || name == nullptr)
      continue;
    const DriverFunction function = without_replay(classify(name));
    if (!function.reports_faults) continue;
    callbacks[id] = {stream_reader(function.name),
                     function.per_thread_default ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY,
                     function.name.starts_with("cuStreamBeginCapture")};
    cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  for (const auto id : {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_LOADED,
                        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
}

}  // namespace
}  // namespace culprit

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  try {
    culprit::subscribe();
  } catch (const std::exception& problem) {
    culprit::give_up(problem.what());
  }
  return 1;
}
