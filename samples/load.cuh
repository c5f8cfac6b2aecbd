#pragma once

#include "harness.cuh"

namespace sample {

// Left to its first launch, loading a kernel would wait for the GPU, and so order what nothing else orders.
template <typename... Parameters>
void load(void (*kernel)(Parameters...)) {
  cudaFuncAttributes attributes{};
  CHECK(cudaFuncGetAttributes(&attributes, kernel));
}

}  // namespace sample
