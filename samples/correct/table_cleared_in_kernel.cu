// Each block clears its own table in fresh memory, and then counts into it with atomics. No unwritten byte is
// read.
#include "column.cuh"

__global__ void count_remainders(int* tables, int* counts) {
  int* table = tables + size_t{blockIdx.x} * column::threads;
  table[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&table[threadIdx.x * 7 % column::threads], 1);
  __syncthreads();
  counts[column::row()] = table[threadIdx.x];
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* tables = nullptr;
  CHECK(cudaMalloc(&tables, column::bytes));
  int* counts = column::zeroed();
  count_remainders<<<column::blocks, column::threads, 0, stream>>>(tables, counts);
  return sample::report(column::holds(counts, stream, 1, 0));
}
