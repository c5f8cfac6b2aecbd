// Programmatic dependent launch, which needs sm_90. On an older GPU these are ordinary launches.
#pragma once

#include "column.cuh"

namespace chain {

// Lets the next chained kernel start.
__device__ inline void trigger() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// Waits until the kernel before this one is complete.
__device__ inline void wait() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), cudaStream_t stream, Arguments... arguments) {
  int major = 0;
  CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = major >= 9 ? 1 : 0;
  const cudaLaunchConfig_t config{dim3(column::blocks), dim3(column::threads), 0, stream, &attribute, 1};
  CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace chain
