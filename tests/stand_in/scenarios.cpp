#include "scenarios.h"

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstring>
#include <numeric>
#include <vector>

namespace {

CUfunction load_kernel(const char* name) {
  cuInit(0);
  CUcontext context = nullptr;
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  CUmodule module = nullptr;
  cuModuleLoadData(&module, "");
  CUfunction kernel = nullptr;
  cuModuleGetFunction(&kernel, module, name);
  return kernel;
}

CUresult launch(CUfunction kernel, uint64_t argument, CUstream stream = CU_STREAM_PER_THREAD) {
  void* arguments = &argument;
  return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, &arguments, nullptr);
}

struct FirstError {
  void note(CUresult result) {
    if (code == CUDA_SUCCESS) code = result;
  }
  CUresult code = CUDA_SUCCESS;
};

}  // namespace

int scenario_launch(uint64_t count, uint64_t first, uint64_t* returned) {
  CUfunction step = load_kernel("step");
  FirstError error;
  for (uint64_t done = 0; done < count; ++done) {
    error.note(launch(step, first + done));
    if (returned != nullptr) std::atomic_ref(*returned).store(done + 1, std::memory_order_release);
  }
  error.note(cuStreamSynchronize(CU_STREAM_PER_THREAD));
  return error.code;
}

uint64_t scenario_count(uint64_t count, int* results) {
  CUfunction kernel = load_kernel("count");
  uint64_t counted = 0;
  CUdeviceptr counter = 0;
  if (cuMemAlloc(&counter, sizeof counted) != CUDA_SUCCESS) return 0;
  cuMemsetD8(counter, 0, sizeof counted);
  for (uint64_t done = 0; done < count; ++done) {
    const CUresult result = launch(kernel, counter);
    if (results != nullptr) results[done] = result;
  }
  cuStreamSynchronize(CU_STREAM_PER_THREAD);
  cuMemcpyDtoH(&counted, counter, sizeof counted);
  cuMemFree(counter);
  return counted;
}

int scenario_round_trip(uint64_t bytes, uint64_t* sum) {
  cuInit(0);
  *sum = 0;
  CUdeviceptr buffer = 0;
  if (const CUresult refusal = cuMemAlloc(&buffer, bytes)) return refusal;
  std::vector<uint8_t> host(bytes, 2);
  FirstError error;
  error.note(cuMemsetD8(buffer, 1, bytes));
  error.note(cuMemcpyHtoD(buffer, host.data(), bytes / 2));
  error.note(cuMemcpyDtoH(host.data(), buffer, bytes));
  error.note(cuMemFree(buffer));
  *sum = std::accumulate(host.begin(), host.end(), uint64_t{0});
  return error.code;
}

void scenario_look_up_batch_copy() {
  static void* entry_point = nullptr;
  cuGetProcAddress("cuMemcpyBatchAsync", &entry_point, 13000, 0, nullptr);
}

int scenario_padding(unsigned char unused) {
  std::array<unsigned char, 24> buffer{};
  buffer.fill(unused);
  buffer[0] = 7;
  std::memset(&buffer[8], 9, 8);
  size_t size = buffer.size();
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, buffer.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                             &size, CU_LAUNCH_PARAM_END};
  std::array<CUlaunchAttribute, 3> attributes;
  std::memset(attributes.data(), unused, sizeof attributes);
  attributes[0].id = CU_LAUNCH_ATTRIBUTE_PRIORITY;
  attributes[0].value.priority = 0;
  attributes[1].id = CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW;
  std::memset(&attributes[1].value, 0, offsetof(CUaccessPolicyWindow, missProp) + sizeof(CUaccessProperty));
  // One from a later CUDA.
  const unsigned later = 31;
  std::memcpy(&attributes[2].id, &later, sizeof later);
  const CUlaunchConfig config{
      1, 1, 1, 1, 1, 1, 0, CU_STREAM_PER_THREAD, attributes.data(), attributes.size()};
  return cuLaunchKernelEx(&config, load_kernel("padded"), nullptr, extra.data());
}

int scenario_spin(const char* kernel) {
  CUfunction first = load_kernel(kernel);
  CUstream stream = nullptr;
  FirstError error;
  error.note(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  error.note(launch(first, 0, stream));
  for (const uint64_t argument : {1U, 2U}) error.note(launch(load_kernel("step"), argument, stream));
  error.note(cuStreamSynchronize(stream));
  return error.code;
}

int scenario_fault() {
  CUfunction wild_store = load_kernel("wild_store");
  CUdeviceptr freed = 0;
  FirstError error;
  error.note(cuMemAlloc(&freed, 256));
  error.note(cuMemFree(freed));
  error.note(launch(wild_store, freed));
  error.note(cuStreamSynchronize(CU_STREAM_PER_THREAD));
  return error.code;
}
