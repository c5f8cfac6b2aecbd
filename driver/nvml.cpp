#include "driver/nvml.h"

#include <dlfcn.h>
#include <nvml.h>

namespace culprit {
namespace {

constexpr unsigned first_xid_wait_milliseconds = 200;
constexpr size_t most_xids = 64;

}  // namespace

template <class Function, class... Arguments>
int HealthMonitor::call(const char* name, Arguments... arguments) const {
  auto* function = reinterpret_cast<Function*>(dlsym(library_, name));
  return function != nullptr ? function(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
}

#define CULPRIT_CALL(function, ...) call<decltype(function)>(#function, __VA_ARGS__)

HealthMonitor::HealthMonitor(const std::string& uuid)
    : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr) {
    unavailable_ = "there is no libnvidia-ml.so.1";
    return;
  }
  int result = CULPRIT_CALL(nvmlInitWithFlags, 0U);
  if (result == NVML_SUCCESS) result = CULPRIT_CALL(nvmlDeviceGetHandleByUUID, uuid.c_str(), &device_);
  if (result == NVML_ERROR_NOT_FOUND) {
    nvmlDevice_t slice = nullptr;
    result = CULPRIT_CALL(nvmlDeviceGetHandleByUUID, ("MIG" + uuid.substr(3)).c_str(), &slice);
    if (result == NVML_SUCCESS)
      result = CULPRIT_CALL(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, slice, &device_);
  }
  if (result != NVML_SUCCESS) {
    unavailable_ = std::format("NVML could not open the GPU (error {})", result);
  } else if (CULPRIT_CALL(nvmlEventSetCreate, &events_) != NVML_SUCCESS ||
             CULPRIT_CALL(nvmlDeviceRegisterEvents, device_, uint64_t{nvmlEventTypeXidCriticalError},
                          events_) != NVML_SUCCESS) {
    events_ = nullptr;
  }
}

Health HealthMonitor::read() const {
  Health health{.unavailable = unavailable_};
  if (!unavailable_.empty()) return health;
  for (const auto [type, total] :
       {std::pair(NVML_MEMORY_ERROR_TYPE_CORRECTED, &health.corrected_errors),
        std::pair(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, &health.uncorrected_errors)}) {
    unsigned long long count = 0;
    const int result = CULPRIT_CALL(nvmlDeviceGetTotalEccErrors, device_, type, NVML_VOLATILE_ECC, &count);
    if (result == NVML_SUCCESS) *total = count;
    if (result == NVML_ERROR_GPU_IS_LOST) return {.unavailable = "the GPU has fallen off the bus"};
  }
  read_retirements(health);
  if (events_ == nullptr) return health;
  std::vector<uint32_t>& xids = health.xids.emplace();
  nvmlEventData_t event{};
  while (xids.size() < most_xids &&
         CULPRIT_CALL(nvmlEventSetWait_v2, events_, &event,
                      xids.empty() ? first_xid_wait_milliseconds : 0U) == NVML_SUCCESS) {
    xids.push_back(static_cast<uint32_t>(event.eventData));
  }
  return health;
}

// From Ampere on, GPUs remap rows instead of retiring pages.
void HealthMonitor::read_retirements(Health& health) const {
  unsigned corrected = 0;
  unsigned uncorrected = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (CULPRIT_CALL(nvmlDeviceGetRemappedRows, device_, &corrected, &uncorrected, &pending, &failed) ==
      NVML_SUCCESS) {
    health.retired_pages = corrected + uncorrected;
    health.retirement_pending = pending != 0 || failed != 0;
    return;
  }
  for (const auto cause : {NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS,
                           NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR}) {
    unsigned count = 0;
    const int result = CULPRIT_CALL(nvmlDeviceGetRetiredPages, device_, cause, &count, nullptr);
    if (result == NVML_SUCCESS || result == NVML_ERROR_INSUFFICIENT_SIZE) {
      health.retired_pages = health.retired_pages.value_or(0) + count;
    }
  }
  nvmlEnableState_t is_pending = NVML_FEATURE_DISABLED;
  CULPRIT_CALL(nvmlDeviceGetRetiredPagesPendingStatus, device_, &is_pending);
  health.retirement_pending = is_pending == NVML_FEATURE_ENABLED;
}

}  // namespace culprit
