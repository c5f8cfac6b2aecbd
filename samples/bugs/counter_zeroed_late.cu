// One thread zeroes a shared counter and all add to it, with no barrier between.
// It passes, because they spend far longer on their hash than the store takes.
#include "column.cuh"
#include "scramble.cuh"

__host__ __device__ bool matches(int row) { return sample::scramble(row) % 3 == 0; }

__global__ void count_matches(int* counts, bool barrier) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  const bool match = matches(column::row());
  if (barrier) __syncthreads();
  if (match) atomicAdd(&count, 1);
  __syncthreads();
  if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* counts = sample::zeroed_array<int>(column::blocks);

  count_matches<<<column::blocks, column::threads, 0, stream>>>(counts, sample::mended(argc, argv));

  std::vector<int> expected(column::blocks);
  for (int row = 0; row < column::rows; ++row) expected[row / column::threads] += matches(row) ? 1 : 0;
  return sample::report(sample::download(counts, column::blocks, stream) == expected);
}
