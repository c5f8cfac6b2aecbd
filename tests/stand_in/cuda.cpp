// libcuda.so.1: one GPU with one context, on which all work is done by the time its call returns. A program
// that asks for another GPU's context gets that too.
//
// A kernel is only a name with one 8-byte parameter. One whose name ends in `count` increments the word that
// its argument points at, one whose name holds `wild`, `trap` or `assert` faults, and the others do nothing.
// `padded` has a parameter of one byte before that one. The exception is a kernel whose name holds `spin`: it
// holds up its stream's breadcrumbs, and a sync of that stream, until the current folder has a file named
// `release`.

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <utility>

#include "callbacks.h"

namespace stand_in {
namespace {

constexpr size_t total_memory = size_t{16} << 30;

struct NoParameters {};

struct Kernel {
  std::string name;
  bool faults = false;
  bool counts = false;
  bool spins = false;
};

struct Gpu {
  std::shared_mutex mutex;
  std::map<CUdeviceptr, size_t> allocations;
  size_t used = 0;
  std::map<std::string, Kernel> kernels;
  // The stream in which a kernel spins, and the last write that is queued behind that. One thread uses them.
  std::atomic<CUstream> spinning = nullptr;
  std::pair<CUdeviceptr, uint64_t> held_write;
};

// Never destroyed, since threads may be in a call when the process exits.
Gpu& gpu() {
  static Gpu& state = *new Gpu;
  return state;
}

const Kernel* kernel_of(CUfunction function) { return reinterpret_cast<const Kernel*>(function); }
void* on_host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

CUresult launch(const auto& shape, CUfunction function, void** arguments) {
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (shape.gridDimX == 0 || shape.gridDimY == 0 || shape.gridDimZ == 0 || arguments == nullptr) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (kernel_of(function)->faults) faulted = true;
  if (kernel_of(function)->spins) gpu().spinning = shape.hStream;
  if (kernel_of(function)->counts) ++std::atomic_ref(**static_cast<uint64_t**>(arguments[0]));
  return CUDA_SUCCESS;
}

void write_word(CUdeviceptr address, uint64_t value) {
  std::atomic_ref(*static_cast<uint64_t*>(on_host(address))).store(value, std::memory_order_release);
}

bool is_spinning(CUstream stream) { return stream != nullptr && stream == gpu().spinning; }

CUresult wait_for(const cuStreamSynchronize_params& p) {
  if (!is_spinning(p.hStream)) return CUDA_SUCCESS;
  constexpr int most_tries = 30'000;
  for (int tries = 0; tries < most_tries && ::access("release", F_OK) != 0; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  unlink("release");
  gpu().spinning = nullptr;
  if (const auto [address, value] = std::exchange(gpu().held_write, {}); address != 0)
    write_word(address, value);
  return CUDA_SUCCESS;
}

CUresult allocate(const cuMemAlloc_v2_params& p) {
  if (p.dptr == nullptr || p.bytesize == 0) return CUDA_ERROR_INVALID_VALUE;
  const std::scoped_lock lock(gpu().mutex);
  void* memory = p.bytesize <= total_memory - gpu().used ? std::calloc(1, p.bytesize) : nullptr;
  if (memory == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
  *p.dptr = reinterpret_cast<CUdeviceptr>(memory);
  gpu().allocations[*p.dptr] = p.bytesize;
  gpu().used += p.bytesize;
  return CUDA_SUCCESS;
}

CUresult release(const cuMemFree_v2_params& p) {
  if (p.dptr == 0) return CUDA_SUCCESS;
  const std::scoped_lock lock(gpu().mutex);
  const auto allocation = gpu().allocations.extract(p.dptr);
  if (!allocation) return CUDA_ERROR_INVALID_VALUE;
  gpu().used -= allocation.mapped();
  std::free(on_host(p.dptr));
  return CUDA_SUCCESS;
}

bool is_allocated(CUdeviceptr address, size_t size) {
  const std::shared_lock lock(gpu().mutex);
  auto found = gpu().allocations.upper_bound(address);
  if (found == gpu().allocations.begin()) return false;
  --found;
  return size <= found->second && address - found->first <= found->second - size;
}

CUresult access(CUdeviceptr address, size_t size, auto action) {
  if (size == 0) return CUDA_SUCCESS;
  if (!is_allocated(address, size)) return CUDA_ERROR_INVALID_VALUE;
  action(on_host(address));
  return CUDA_SUCCESS;
}

void load_injection() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr && *path != '\0' ? dlopen(path, RTLD_NOW) : nullptr;
  void* start = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
  if (start != nullptr) reinterpret_cast<int (*)()>(start)();
}

}  // namespace

Subscription& subscription() {
  static constinit Subscription the_one{};
  return the_one;
}

}  // namespace stand_in

using namespace stand_in;

// NOLINTBEGIN(readability-identifier-naming)

// The calls that fire callbacks.

EXPORT cuMemAlloc(CUdeviceptr* address, size_t size) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2>(cuMemAlloc_v2_params{address, size}, allocate);
}

EXPORT cuMemFree(CUdeviceptr address) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2>(cuMemFree_v2_params{address}, release);
}

EXPORT cuMemHostAlloc(void** memory, size_t size, unsigned flags) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc>(
      cuMemHostAlloc_params{memory, size, flags}, [](const auto& p) {
        return p.bytesize > total_memory ? CUDA_ERROR_OUT_OF_MEMORY
                                         : answer(p.pp, std::calloc(1, p.bytesize));
      });
}

EXPORT cuMemGetInfo(size_t* free, size_t* total) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemGetInfo_v2>(cuMemGetInfo_v2_params{free, total},
                                                                 [](const auto& p) {
                                                                   const std::shared_lock lock(gpu().mutex);
                                                                   answer(p.free, total_memory - gpu().used);
                                                                   answer(p.total, total_memory);
                                                                   return CUDA_SUCCESS;
                                                                 });
}

EXPORT cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2>(
      cuMemcpyHtoD_v2_params{to, from, size}, [](const auto& p) {
        return access(p.dstDevice, p.ByteCount, [&](void* at) { std::memcpy(at, p.srcHost, p.ByteCount); });
      });
}

EXPORT cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2>(
      cuMemcpyDtoH_v2_params{to, from, size}, [](const auto& p) {
        return access(p.srcDevice, p.ByteCount, [&](void* at) { std::memcpy(p.dstHost, at, p.ByteCount); });
      });
}

EXPORT cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                         size_t size, CUstream stream) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemcpyPeerAsync>(
      cuMemcpyPeerAsync_params{to, to_context, from, from_context, size, stream}, [](const auto& p) {
        return access(p.dstDevice, p.ByteCount,
                      [&](void* at) { std::memcpy(at, on_host(p.srcDevice), p.ByteCount); });
      });
}

EXPORT cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuIpcGetMemHandle>(
      cuIpcGetMemHandle_params{handle, address}, [](const auto& p) { return answer(p.pHandle, {}); });
}

EXPORT cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                          CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count,
                          CUstream stream) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemcpyBatchAsync_v2>(
      cuMemcpyBatchAsync_v2_params{to, from, sizes, count, attributes, firsts, attribute_count, stream},
      [](const auto& p) {
        for (size_t index = 0; index < p.count; ++index)
          std::memcpy(on_host(p.dsts[index]), on_host(p.srcs[index]), p.sizes[index]);
        return CUDA_SUCCESS;
      });
}

EXPORT cuMemsetD8(CUdeviceptr to, unsigned char value, size_t size) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2>(
      cuMemsetD8_v2_params{to, value, size},
      [](const auto& p) { return access(p.dstDevice, p.N, [&](void* at) { std::memset(at, p.uc, p.N); }); });
}

EXPORT cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      CUstream stream, void** arguments, void** extra) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel>(
      cuLaunchKernel_params{function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                            arguments, extra},
      [](const auto& p) { return launch(p, p.f, p.kernelParams); },
      function != nullptr ? kernel_of(function)->name.c_str() : nullptr);
}

EXPORT cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx>(
      cuLaunchKernelEx_params{config, function, arguments, extra},
      [](const auto& p) { return launch(*p.config, p.f, p.extra != nullptr ? p.extra : p.kernelParams); });
}

EXPORT cuStreamCreate(CUstream* stream, unsigned flags) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuStreamCreate>(
      cuStreamCreate_params{stream, flags},
      [](const auto& p) { return answer(p.phStream, new_handle<CUstream>()); });
}

EXPORT cuStreamSynchronize(CUstream stream) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize>(cuStreamSynchronize_params{stream},
                                                                     wait_for);
}

EXPORT cuCtxSynchronize() {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize>(NoParameters{}, [](auto) {
    if (std::getenv("STAND_IN_SLOW_SYNC") != nullptr)
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return CUDA_SUCCESS;
  });
}

EXPORT cuCtxGetDevice(CUdevice* device) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuCtxGetDevice>(
      cuCtxGetDevice_params{device}, [](const auto& p) { return answer(p.device, current_device); });
}

// It has one entry point, which is there to be held and not to be called.
EXPORT cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult* status) {
  return with_callbacks<CUPTI_DRIVER_TRACE_CBID_cuGetProcAddress_v2>(
      cuGetProcAddress_v2_params{name, function, version, flags, status}, [](const auto& p) {
        const bool known = std::strcmp(p.symbol, "cuMemcpyBatchAsync") == 0 && p.cudaVersion >= 13000;
        return answer(p.pfn, known ? reinterpret_cast<void*>(&the_context) : nullptr);
      });
}

// The calls that only the recorder makes, or that it need not see.

EXPORT cuInit(unsigned) {
  // Recursive, because the injected library may call back.
  static std::recursive_mutex starting;
  static bool started = false;
  const std::scoped_lock lock(starting);
  if (!std::exchange(started, true)) load_injection();
  return CUDA_SUCCESS;
}

// On a GPU the write that follows a faulting kernel is queued before the fault shows, and never done.
EXPORT cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned) {
  static std::atomic<bool> is_slow = std::getenv("STAND_IN_SLOW_WRITE") != nullptr;
  if (is_slow && is_slow.exchange(false)) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  if (is_spinning(stream)) {
    gpu().held_write = {address, value};
  } else if (!faulted) {
    write_word(address, value);
  }
  return CUDA_SUCCESS;
}

EXPORT cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream) {
  return access(from, size, [&](void* at) { std::memcpy(to, at, size); });
}

EXPORT cuModuleLoadData(CUmodule* module, const void*) { return answer(module, new_handle<CUmodule>()); }

EXPORT cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  const auto has = [&](const char* word) { return std::strstr(name, word) != nullptr; };
  const Kernel kernel{name, has("wild") || has("trap") || has("assert"),
                      std::string_view(name).ends_with("count"), has("spin")};
  const std::scoped_lock lock(gpu().mutex);
  return answer(function, reinterpret_cast<CUfunction>(&gpu().kernels.emplace(name, kernel).first->second));
}

EXPORT cuFuncGetName(const char** name, CUfunction function) {
  return function == nullptr ? CUDA_ERROR_INVALID_HANDLE : answer(name, kernel_of(function)->name.c_str());
}

EXPORT cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  const bool padded = kernel_of(function)->name == "padded";
  if (index > (padded ? 1 : 0)) return CUDA_ERROR_INVALID_VALUE;
  answer(size, padded && index == 0 ? 1 : sizeof(uint64_t));
  return answer(offset, index * sizeof(uint64_t));
}

EXPORT cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers,
                              CUdeviceptr address) {
  for (unsigned index = 0; index < count; ++index) {
    if (attributes[index] != CU_POINTER_ATTRIBUTE_MEMORY_TYPE) continue;
    *static_cast<unsigned*>(answers[index]) = is_allocated(address, 1) ? unsigned{CU_MEMORYTYPE_DEVICE} : 0;
  }
  return CUDA_SUCCESS;
}

EXPORT cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  const char* chosen = std::getenv("STAND_IN_GPU_UUID");
  std::string digits = chosen != nullptr ? chosen : "0123456789abcdef0123456789abcdef";
  std::erase_if(digits, [](unsigned char letter) { return std::isxdigit(letter) == 0; });
  digits.resize(2 * sizeof uuid->bytes, '0');
  for (size_t index = 0; index < sizeof uuid->bytes; ++index) {
    uuid->bytes[index] = static_cast<char>(std::stoi(digits.substr(2 * index, 2), nullptr, 16) + device);
  }
  return CUDA_SUCCESS;
}

EXPORT cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, static_cast<size_t>(size), "Stand-in GPU");
  return CUDA_SUCCESS;
}

EXPORT cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  return answer(value, attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}

EXPORT cuDriverGetVersion(int* version) {
  const char* chosen = std::getenv("STAND_IN_CUDA_VERSION");
  return answer(version, chosen != nullptr ? std::stoi(chosen) : CUDA_VERSION);
}
EXPORT cuDeviceGetCount(int* count) { return answer(count, 1); }
EXPORT cuDeviceGet(CUdevice* device, int ordinal) {
  return ordinal == 0 ? answer(device, 0) : CUDA_ERROR_INVALID_DEVICE;
}
EXPORT cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer(context, context_of(device));
}
EXPORT cuCtxSetCurrent(CUcontext context) {
  current_device = context == context_of(1) ? 1 : 0;
  return CUDA_SUCCESS;
}
EXPORT cuCtxGetCurrent(CUcontext* context) { return answer(context, the_context()); }
EXPORT cuCtxGetFlags(unsigned* flags) { return answer(flags, 0); }
EXPORT cuStreamGetFlags(CUstream, unsigned* flags) { return answer(flags, 0); }
EXPORT cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
EXPORT cuMemHostRegister(void*, size_t, unsigned) { return CUDA_SUCCESS; }
EXPORT cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned) {
  return answer(address, reinterpret_cast<CUdeviceptr>(memory));
}

// NOLINTEND(readability-identifier-naming)
