// The first warps clear a histogram in shared memory and all add to it, with no barrier between.
// It passes, because they spend far longer on their hash than the stores take.
#include "column.cuh"
#include "scramble.cuh"

constexpr int bins = 64;

__global__ void weigh_bins(int* totals, bool barrier) {
  __shared__ int histogram[bins];
  if (threadIdx.x < bins) histogram[threadIdx.x] = 0;
  const unsigned bin = sample::scramble(column::row()) % bins;
  if (barrier) __syncthreads();
  atomicAdd(&histogram[bin], column::row());
  __syncthreads();
  if (threadIdx.x < bins) atomicAdd(&totals[threadIdx.x], histogram[threadIdx.x]);
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* totals = sample::zeroed_array<int>(bins);

  weigh_bins<<<column::blocks, column::threads, 0, stream>>>(totals, sample::mended(argc, argv));

  std::vector<int> expected(bins);
  for (int row = 0; row < column::rows; ++row) expected[sample::scramble(row) % bins] += row;
  return sample::report(sample::download(totals, bins, stream) == expected);
}
