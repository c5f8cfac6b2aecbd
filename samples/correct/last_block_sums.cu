// Each block stores its sum and takes a ticket, and whichever comes last adds the sums with plain loads.
#include "column.cuh"

__global__ void sum_all(const int* values, int* block_sums, int* tickets, int* total) {
  __shared__ int sum;
  __shared__ bool last;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, values[column::row()]);
  __syncthreads();

  if (threadIdx.x == 0) {
    block_sums[blockIdx.x] = sum;
    __threadfence();
    last = atomicAdd(tickets, 1) == column::blocks - 1;
    __threadfence();
  }
  __syncthreads();
  if (last && threadIdx.x < column::blocks) atomicAdd(total, block_sums[threadIdx.x]);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(1));
  int* block_sums = sample::unwritten_array<int>(column::blocks);
  int* tickets = sample::zeroed_array<int>(1);
  int* total = sample::zeroed_array<int>(1);

  sum_all<<<column::blocks, column::threads, 0, stream>>>(values, block_sums, tickets, total);
  return sample::report(sample::download(total, 1, stream)[0] == column::rows * (column::rows + 1) / 2);
}
