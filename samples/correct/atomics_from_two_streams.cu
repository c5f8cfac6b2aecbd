// Two unordered kernels add to one histogram. Atomic updates do not conflict.
#include "column.cuh"

constexpr int bins = 64;

__global__ void count_rows(int* histogram) { atomicAdd(&histogram[column::row() % bins], 1); }

int main() {
  cudaStream_t left = sample::new_stream();
  cudaStream_t right = sample::new_stream();
  int* histogram = sample::zeroed_array<int>(bins);

  for (cudaStream_t stream : {left, right})
    count_rows<<<column::blocks, column::threads, 0, stream>>>(histogram);
  sample::wait_for(right, left);
  return sample::report(sample::download(histogram, bins, left) ==
                        std::vector(bins, 2 * column::rows / bins));
}
