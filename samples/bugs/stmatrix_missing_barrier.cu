// Warps store fragments with stmatrix and read each other's, with no barrier between.
// It passes, because they spend far longer on their hash than the store takes.
#include "capability.cuh"
#include "column.cuh"
#include "scramble.cuh"

// A row that the neighbouring warp holds.
__host__ __device__ unsigned partner(unsigned row) {
  return (row / 32 ^ 1) * 32 + sample::scramble(row) % 32;
}

__global__ void swap_fragments([[maybe_unused]] const int* values, [[maybe_unused]] int* found,
                               [[maybe_unused]] bool barrier) {
#if __CUDA_ARCH__ >= 900
  __shared__ __align__(16) int tile[column::threads];
  const int value = values[column::row()];
  tile[threadIdx.x] = 0;
  __syncthreads();

  // The first eight lanes each name one row of the matrix, which takes the values of four lanes.
  const unsigned row = __cvta_generic_to_shared(&tile[threadIdx.x / 32 * 32 + threadIdx.x % 8 * 4]);
  asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" ::"r"(row), "r"(value) : "memory");
  const unsigned slot = partner(column::row()) % column::threads;
  if (barrier) __syncthreads();
  found[column::row()] = tile[slot];
#endif
}

int main(int argc, char** argv) {
  sample::require_capability(sample::hopper);
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(1));
  int* found = column::zeroed();

  swap_fragments<<<column::blocks, column::threads, 0, stream>>>(values, found, sample::mended(argc, argv));

  std::vector<int> expected(column::rows);
  for (int row = 0; row < column::rows; ++row) expected[row] = static_cast<int>(partner(row)) + 1;
  return sample::report(sample::download(found, column::rows, stream) == expected);
}
