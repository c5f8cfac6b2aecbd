// PyTorch's allocator reports each block to this function, even with its profiler off. A preloaded definition
// takes its place, and passes every call on.

#include <dlfcn.h>

#include <cstddef>

#include "interpose/shim/hooks.h"

namespace c10 {

struct Device {
  int8_t type;
  int8_t index;
};

// NOLINTNEXTLINE(readability-identifier-naming): PyTorch's name
__attribute__((visibility("default"))) void reportMemoryUsageToProfiler(void* address, int64_t size,
                                                                        size_t allocated, size_t reserved,
                                                                        Device device) {
  constexpr int8_t cuda_device = 1;
  using Function = decltype(&reportMemoryUsageToProfiler);
  static std::atomic<Function> original = nullptr;
  if (original == nullptr) {
    // Python loads libc10 privately, where RTLD_NEXT does not look.
    void* library = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
    original = reinterpret_cast<Function>(dlsym(library != nullptr ? library : RTLD_NEXT,
                                                "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"));
  }
  if (const auto record = culprit::shim_hooks().pytorch_report.load();
      record != nullptr && device.type == cuda_device) {
    record(address, size);
  }
  if (const Function next = original) next(address, size, allocated, reserved, device);
}

}  // namespace c10
