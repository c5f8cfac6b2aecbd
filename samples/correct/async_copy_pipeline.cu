// Two tiles take turns: cp.async fills one while all warps read the other.
#include <cuda_pipeline_primitives.h>

#include "column.cuh"

constexpr int stages = 2;
constexpr int steps = 6;

__global__ void add_tiles(const int* values, int* sums) {
  __shared__ int tiles[stages][column::threads];
  // Past the last step the group is empty, so that each wait leaves exactly one group in flight.
  const auto fetch = [&](int step) {
    if (step < steps) {
      __pipeline_memcpy_async(&tiles[step % stages][threadIdx.x],
                              &values[step * column::rows + column::row()], sizeof(int));
    }
    __pipeline_commit();
  };
  for (int step = 0; step < stages; ++step) fetch(step);

  int sum = 0;
  for (int step = 0; step < steps; ++step) {
    __pipeline_wait_prior(stages - 1);
    __syncthreads();
    sum += tiles[step % stages][threadIdx.x ^ 32];
    __syncthreads();
    fetch(step + stages);
  }
  sums[column::row() ^ 32] = sum;
}

int main() {
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(0, 1, steps * column::rows));
  int* sums = column::zeroed();

  add_tiles<<<column::blocks, column::threads, 0, stream>>>(values, sums);
  return sample::report(column::holds(sums, stream, column::rows * steps * (steps - 1) / 2, steps));
}
