// Asks for a block until it gets one. Prints how often it was refused, and what that cost in free memory.
#include "harness.cuh"

constexpr size_t block_bytes = 32 << 20;
constexpr int most_refusals = 2000;

long free_mib() {
  size_t free = 0;
  size_t total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  return static_cast<long>(free >> 20);
}

int main() {
  const long before = free_mib();
  void* block = nullptr;
  int refusals = 0;
  while (refusals < most_refusals && cudaMalloc(&block, block_bytes) == cudaErrorMemoryAllocation) ++refusals;
  CHECK(cudaFree(block));
  std::printf("{\"refusals\": %d, \"lost_mib\": %ld}\n", refusals, before - free_mib());
}
