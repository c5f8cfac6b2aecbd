// libcupti.so.13: one subscriber, and callbacks for the driver's calls alone.

#include <cstdlib>

#include "subscription.h"

using stand_in::subscription;

#define EXPORT extern "C" __attribute__((visibility("default"))) CUptiResult

// NOLINTBEGIN(readability-identifier-naming)

EXPORT cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* user_data) {
  CUpti_CallbackFunc nobody = nullptr;
  if (std::getenv("STAND_IN_CUPTI_HELD") != nullptr ||
      !subscription().callback.compare_exchange_strong(nobody, callback)) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  subscription().user_data = user_data;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&subscription());
  return CUPTI_SUCCESS;
}

EXPORT cuptiUnsubscribe(CUpti_SubscriberHandle) {
  for (auto& enabled : subscription().enabled) enabled = false;
  subscription().callback = nullptr;
  return CUPTI_SUCCESS;
}

EXPORT cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                           CUpti_CallbackId id) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return CUPTI_SUCCESS;
  if (id >= subscription().enabled.size()) return CUPTI_ERROR_INVALID_PARAMETER;
  subscription().enabled[id] = enable != 0;
  return CUPTI_SUCCESS;
}

EXPORT cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  *name = domain == CUPTI_CB_DOMAIN_DRIVER_API ? stand_in::callback_name(id) : nullptr;
  if (id == CUPTI_DRIVER_TRACE_CBID_cuMemcpyBatchAsync_v2 && std::getenv("STAND_IN_CUPTI_OLD") != nullptr)
    *name = nullptr;
  return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

EXPORT cuptiGetResultString(CUptiResult result, const char** text) {
  *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "an error of the stand-in";
  return CUPTI_SUCCESS;
}

// NOLINTEND(readability-identifier-naming)
