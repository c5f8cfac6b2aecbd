#include "driver/driver.h"

#include <dlfcn.h>

#include <algorithm>

#include "base/error.h"

namespace culprit {
namespace {

void* require_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) {
    throw CannotTell(
        std::format("the NVIDIA driver lacks {}; culprit needs one for CUDA 12.4 or later", name));
  }
  return symbol;
}

Driver load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw CannotTell("this needs a GPU, and there is no NVIDIA driver here (libcuda.so.1)");
  }
  Driver driver;
#define CULPRIT_QUOTE(name) #name
#define CULPRIT_LOAD(name) \
  driver.name = reinterpret_cast<decltype(driver.name)>(require_symbol(library, CULPRIT_QUOTE(name)));
  CULPRIT_DRIVER_FUNCTIONS(CULPRIT_LOAD)
  driver.cuGraphNodeGetParams =
      reinterpret_cast<decltype(driver.cuGraphNodeGetParams)>(dlsym(library, "cuGraphNodeGetParams"));
  return driver;
}

uint32_t attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  cuda().cuDeviceGetAttribute(&value, which, device);
  return static_cast<uint32_t>(value);
}

}  // namespace

const Driver& cuda() {
  static const Driver driver = load_driver();
  return driver;
}

DriverError::DriverError(Result code, std::string_view doing)
    : std::runtime_error(std::format("{} while {}", error_name(code), doing)), result(code) {}

Gpu describe_gpu(CUdevice device) {
  std::array<char, 256> name{};
  cuda().cuDeviceGetName(name.data(), name.size() - 1, device);
  CUuuid uuid{};
  cuda().cuDeviceGetUuid(&uuid, device);
  Gpu gpu{.model = name.data(),
          .compute_capability = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)};
  std::ranges::copy(uuid.bytes, gpu.uuid.begin());
  return gpu;
}

CUmemLocation host_memory_near(CUdevice device) {
  // A machine with no NUMA nodes answers -1, and wants 0.
  const auto node = static_cast<int>(attribute(device, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID));
  return {.type = CU_MEM_LOCATION_TYPE_HOST_NUMA, .id = std::max(node, 0)};
}

}  // namespace culprit
