// Thread 0 announces its block at a barrier between blocks before the block's other warps have added to the
// global histogram. It passes, because the warps of a block run nearly in step.
#include "column.cuh"
#include "waiting.cuh"

constexpr int blocks = 4;
constexpr int bins = 256;
constexpr int rows = blocks * bins;
constexpr int wanted = 100;

__global__ void select_top(const int* keys, int* histogram, int* arrived, int* chosen, bool barrier) {
  __shared__ int counts[bins];
  const int key = keys[column::row()];
  counts[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&counts[key], 1);
  __syncthreads();

  atomicAdd(&histogram[threadIdx.x], counts[threadIdx.x]);
  if (barrier) __syncthreads();
  sample::arrive_and_wait(arrived, blocks);
  counts[threadIdx.x] = __ldcg(&histogram[threadIdx.x]);
  __syncthreads();

  int pivot = bins;
  for (int above = 0; above < wanted && pivot > 0;) above += counts[--pivot];
  chosen[column::row()] = key >= pivot ? 1 : 0;
}

int main(int argc, char** argv) {
  std::vector<int> keys(rows);
  std::vector<int> expected(rows);
  for (int row = 0; row < rows; ++row) {
    // Each block has each key once.
    keys[row] = row * 37 % bins;
    expected[row] = keys[row] >= bins - wanted / blocks ? 1 : 0;
  }
  cudaStream_t stream = sample::new_stream();
  const int* device_keys = sample::upload(keys);
  int* histogram = sample::zeroed_array<int>(bins);
  int* arrived = sample::zeroed_array<int>(1);
  int* chosen = sample::zeroed_array<int>(rows);

  select_top<<<blocks, bins, 0, stream>>>(device_keys, histogram, arrived, chosen,
                                          sample::mended(argc, argv));
  return sample::report(sample::download(chosen, rows, stream) == expected);
}
