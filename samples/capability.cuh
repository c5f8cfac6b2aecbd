// For samples whose kernels need instructions that older GPUs lack.
#pragma once

#include "harness.cuh"

namespace sample {

constexpr int ampere = 8;
constexpr int hopper = 9;

// Ends the program on an older GPU, with the exit code that tests take for "skipped".
inline void require_capability(int major) {
  int found = 0;
  CHECK(cudaDeviceGetAttribute(&found, cudaDevAttrComputeCapabilityMajor, 0));
  if (found >= major) return;
  std::printf("SKIP: needs compute capability %d.0\n", major);
  std::exit(77);
}

}  // namespace sample
