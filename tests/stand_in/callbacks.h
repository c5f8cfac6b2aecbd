#pragma once

// What the parts of the stand-in's driver share.

#include <type_traits>

#include "subscription.h"

#define EXPORT extern "C" __attribute__((visibility("default"))) CUresult

namespace stand_in {

inline std::atomic<bool> faulted = false;

template <class Handle>
Handle new_handle() {
  static std::atomic<uintptr_t> last = 0x1000;
  return reinterpret_cast<Handle>(last += 0x10);
}

constexpr uintptr_t first_context = 0x100;
inline thread_local CUdevice current_device = 0;

inline CUcontext context_of(CUdevice device) {
  return reinterpret_cast<CUcontext>(first_context + static_cast<uintptr_t>(device));
}
inline CUcontext the_context() { return context_of(current_device); }

template <class Value>
CUresult answer(Value* place, std::type_identity_t<Value> value) {
  if (place == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *place = value;
  return CUDA_SUCCESS;
}

constexpr auto succeed = [](auto) { return CUDA_SUCCESS; };

// As with the real CUPTI, the entry callback may change the parameters, and the exit callback the result.
template <CUpti_CallbackId id, class Parameters>
CUresult with_callbacks(Parameters parameters, auto work, const char* symbol = nullptr) {
  static_assert(callback_name(id) != nullptr);
  const CUpti_CallbackFunc callback = subscription().enabled[id] ? subscription().callback.load() : nullptr;
  CUresult result = CUDA_SUCCESS;
  uint64_t correlation = 0;
  const auto fire = [&](CUpti_ApiCallbackSite site) {
    if (callback == nullptr) return;
    const CUpti_CallbackData data{.callbackSite = site,
                                  .functionName = callback_name(id),
                                  .functionParams = std::is_empty_v<Parameters> ? nullptr : &parameters,
                                  .functionReturnValue = &result,
                                  .symbolName = symbol,
                                  .context = the_context(),
                                  .contextUid = 1,
                                  .correlationData = &correlation};
    callback(subscription().user_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  };
  fire(CUPTI_API_ENTER);
  result = faulted ? CUDA_ERROR_ILLEGAL_ADDRESS : work(parameters);
  fire(CUPTI_API_EXIT);
  return result;
}

}  // namespace stand_in
