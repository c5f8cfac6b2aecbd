// As much of PyTorch's libc10.so as the shim meets.

#include <dlfcn.h>

#include <cinttypes>
#include <cstdio>

#pragma GCC visibility push(default)

namespace c10 {

struct Device {
  int8_t type;
  int8_t index;
};

// Weak, so that the compiler cannot bind the calls below to it.
// NOLINTNEXTLINE(readability-identifier-naming): PyTorch's name
__attribute__((weak)) void reportMemoryUsageToProfiler(void* address, int64_t size, size_t allocated,
                                                       size_t reserved, Device device) {
  std::printf("%p %" PRId64 " %zu %zu %d %d\n", address, size, allocated, reserved, device.type,
              device.index);
}

}  // namespace c10

extern "C" int is_interposed() {
  Dl_info called{};
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(c10::reportMemoryUsageToProfiler), &called);
  dladdr(reinterpret_cast<void*>(is_interposed), &own);
  return called.dli_fbase != own.dli_fbase ? 1 : 0;
}

extern "C" void report_a_block() {
  c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(0x1000), -512, 3, 4, {1, 2});
}

#pragma GCC visibility pop
