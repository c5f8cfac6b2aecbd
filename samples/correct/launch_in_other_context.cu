// Launches a kernel into a stream of a context that is not current. It runs in the stream's context, and so
// counts in that context's copy of the global.
#include <cuda.h>

#include <array>

#include "column.cuh"

__device__ int launches;

__global__ void count_launch(int* total) { *total = ++launches; }

int main() {
  cuInit(0);
  CUcontext owner = nullptr;
  CUcontext other = nullptr;
  if (cuCtxCreate(&owner, nullptr, 0, 0) != CUDA_SUCCESS) return EXIT_FAILURE;
  cudaStream_t stream = sample::new_stream();
  int* total = sample::zeroed_array<int>(1);
  cudaKernel_t kernel = nullptr;
  if (cudaGetKernel(&kernel, count_launch) != cudaSuccess) return EXIT_FAILURE;
  if (cuCtxCreate(&other, nullptr, 0, 0) != CUDA_SUCCESS) return EXIT_FAILURE;

  bool right = true;
  std::array<void*, 1> arguments{static_cast<void*>(&total)};
  for (CUcontext current : {other, owner, CUcontext{}}) {
    cuCtxSetCurrent(nullptr);
    cuCtxSetCurrent(current);
    right &= cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, stream,
                            arguments.data(), nullptr) == CUDA_SUCCESS;
    CUcontext afterwards = nullptr;
    cuCtxGetCurrent(&afterwards);
    right &= afterwards == current;
  }
  cuCtxSetCurrent(owner);
  return sample::report(right && sample::download(total, 1, stream) == std::vector{3});
}
