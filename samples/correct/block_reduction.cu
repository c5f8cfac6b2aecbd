// Each block sums its rows twice, by a tree and by shared atomics, with every barrier in place.
#include "column.cuh"

__global__ void sum_by_tree(const int* values, int* sums) {
  __shared__ int partial[column::threads];
  partial[threadIdx.x] = values[column::row()];
  for (unsigned half = column::threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void sum_by_atomics(const int* values, int* sums) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, values[column::row()]);
  __syncthreads();
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

int main() {
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(0));
  int* by_tree = sample::zeroed_array<int>(column::blocks);
  int* by_atomics = sample::zeroed_array<int>(column::blocks);
  sum_by_tree<<<column::blocks, column::threads, 0, stream>>>(values, by_tree);
  sum_by_atomics<<<column::blocks, column::threads, 0, stream>>>(values, by_atomics);

  std::vector<int> expected(column::blocks);
  for (int row = 0; row < column::rows; ++row) expected[row / column::threads] += row;
  return sample::report(sample::download(by_tree, column::blocks, stream) == expected &&
                        sample::download(by_atomics, column::blocks, stream) == expected);
}
