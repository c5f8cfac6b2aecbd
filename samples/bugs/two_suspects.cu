// A kernel writes to a freed buffer while an innocent one runs on another stream.
// Both are unfinished at the fault: only their arguments tell them apart.
#include "harness.cuh"

// Large enough that freeing it unmaps it.
constexpr size_t cache_bytes = size_t{64} << 20;

__global__ void count_batch(int* batches, int milliseconds) {
  sample::spin(milliseconds);
  ++*batches;
}

__global__ void update_cache(int* cache, int milliseconds) {
  sample::spin(milliseconds);
  cache[cache_bytes / sizeof(int) / 2] = 1;
}

int main(int argc, char** argv) {
  cudaStream_t counting = sample::new_stream(cudaStreamDefault);
  cudaStream_t caching = sample::new_stream(cudaStreamDefault);
  int* batches = nullptr;
  int* cache = nullptr;
  CHECK(cudaMalloc(&batches, sizeof(int)));
  CHECK(cudaMalloc(&cache, cache_bytes));
  CHECK(cudaMemset(batches, 0, sizeof(int)));

  // The first batch loads both kernels, so that they can overlap in the second.
  count_batch<<<1, 1, 0, counting>>>(batches, 0);
  update_cache<<<1, 1, 0, caching>>>(cache, 0);
  CHECK(cudaDeviceSynchronize());

  if (!sample::mended(argc, argv)) CHECK(cudaFree(cache));

  count_batch<<<1, 1, 0, counting>>>(batches, 60);
  update_cache<<<1, 1, 0, caching>>>(cache, 10);

  int counted = 0;
  bool right = TRY(cudaMemcpy(&counted, batches, sizeof(int), cudaMemcpyDeviceToHost));
  right &= TRY(cudaDeviceSynchronize());
  right &= TRY(cudaFree(batches));
  return sample::report(right && counted == 2);
}
