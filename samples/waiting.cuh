// How one thread waits for another within a kernel. A wait gives up after a few seconds, so none can hang.
#pragma once

#include "harness.cuh"

namespace sample {

template <typename Condition>
__device__ bool wait_until(Condition holds) {
  for (int naps = 0; naps < 1 << 21; ++naps) {
    if (holds()) return true;
    __nanosleep(500);
  }
  return false;
}

// Thread 0 counts its block as arrived, and the block waits until `arrived` reaches `goal`. With a
// __syncthreads() before it, this is a barrier between blocks.
__device__ inline void arrive_and_wait(int* arrived, int goal) {
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(arrived, 1);
    wait_until([&] { return *static_cast<volatile int*>(arrived) >= goal; });
    __threadfence();
  }
  __syncthreads();
}

}  // namespace sample
