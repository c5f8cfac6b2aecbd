// A kernel builds records in shared memory and copies them out whole, with a field that it never sets. That
// field holds what an earlier kernel left there, and so changes with the order of two unrelated streams.
#include "column.cuh"

struct Record {
  int value;
  int unset;
};

__global__ void make_records(Record* records) {
  __shared__ Record staged[column::threads];
  staged[threadIdx.x].value = column::row();
  __syncthreads();
  const unsigned mirrored = column::threads - 1 - threadIdx.x;
  const volatile Record& record = staged[mirrored];
  records[blockIdx.x * column::threads + mirrored] = {record.value, record.unset};
}

// With enough blocks to visit every multiprocessor.
__global__ void leave_in_shared_memory(int value) {
  __shared__ volatile int left[2 * column::threads];
  left[2 * threadIdx.x + 1] = value;
}

int main() {
  constexpr int many_blocks = 4096;
  cudaStream_t one = sample::new_stream();
  cudaStream_t other = sample::new_stream();
  auto* records = sample::zeroed_array<Record>(column::rows);

  leave_in_shared_memory<<<many_blocks, column::threads, 0, one>>>(1);
  make_records<<<column::blocks, column::threads, 0, one>>>(records);
  leave_in_shared_memory<<<many_blocks, column::threads, 0, other>>>(2);

  bool right = true;
  for (int row = 0; const Record& record : sample::download(records, column::rows, one))
    right &= record.value == row++;
  CHECK(cudaDeviceSynchronize());
  return sample::report(right);
}
