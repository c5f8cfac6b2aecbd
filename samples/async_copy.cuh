// Copies of 16 bytes from global to shared memory. A GPU before sm_80 has no cp.async, and loads the same
// bytes.
#pragma once

#include "arrays.cuh"

namespace sample {

constexpr int ints_in_copy = 4;

// Reads the first `ints`, and fills the rest with zeros.
__device__ inline void copy_with_zero_fill(int* shared, const int* global, int ints) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(shared))),
               "l"(global), "r"(4 * ints)
               : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
#else
  for (int i = 0; i < ints_in_copy; ++i) shared[i] = i < ints ? global[i] : 0;
#endif
}

__device__ inline void copy_whole(int* shared, const int* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(shared))),
               "l"(global)
               : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
#else
  *reinterpret_cast<int4*>(shared) = *reinterpret_cast<const int4*>(global);
#endif
}

}  // namespace sample
