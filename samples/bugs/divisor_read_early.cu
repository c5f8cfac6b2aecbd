// One thread puts a divisor in shared memory and all read it, with no barrier between. The kernel also counts
// with atomics, so a result that changes with timing is not by itself a bug.
// It passes, because the threads spend far longer on their hash than the store takes.
#include "column.cuh"
#include "scramble.cuh"

__global__ void count_matches(int* counts, unsigned wanted, bool barrier) {
  __shared__ volatile unsigned divisor;
  if (threadIdx.x == 0) divisor = 1;
  __syncthreads();
  if (threadIdx.x == 0) divisor = wanted;
  const unsigned hash = sample::scramble(column::row());
  if (barrier) __syncthreads();
  if (hash % divisor == 0) atomicAdd(&counts[blockIdx.x], 1);
}

int main(int argc, char** argv) {
  constexpr unsigned divisor = 3;
  const bool barrier = sample::mended(argc, argv);
  cudaStream_t stream = sample::new_stream();
  int* counts = sample::zeroed_array<int>(column::blocks);

  count_matches<<<column::blocks, column::threads, 0, stream>>>(counts, divisor, barrier);

  std::vector<int> expected(column::blocks);
  for (int row = 0; row < column::rows; ++row) {
    expected[row / column::threads] += sample::scramble(row) % divisor == 0 ? 1 : 0;
  }
  return sample::report(sample::download(counts, column::blocks, stream) == expected);
}
