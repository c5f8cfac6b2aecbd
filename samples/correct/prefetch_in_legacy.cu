// A prefetch in the legacy stream is work there, so it orders two blocking streams.
// The producer is slow, so a plain PASS shows that the driver keeps that order.
#include <algorithm>

#include "column.cuh"
#include "load.cuh"

__global__ void produce(int* values) {
  sample::spin(30);
  values[column::row()] = column::row() + 1;
}

__global__ void consume(const int* values, const int* table, int* sums) {
  sums[column::row()] = values[column::row()] + table[column::row()];
}

int main() {
  sample::load(produce);
  sample::load(consume);
  int* values = column::zeroed();
  int* sums = column::zeroed();
  int* table = nullptr;
  CHECK(cudaMallocManaged(&table, column::bytes));
  std::fill_n(table, column::rows, 7);
  cudaStream_t producer = sample::new_stream(cudaStreamDefault);
  cudaStream_t consumer = sample::new_stream(cudaStreamDefault);

  produce<<<column::blocks, column::threads, 0, producer>>>(values);
  CHECK(cudaMemPrefetchAsync(table, column::bytes, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
  consume<<<column::blocks, column::threads, 0, consumer>>>(values, table, sums);
  CHECK(cudaDeviceSynchronize());
  return sample::report(column::holds(sums, nullptr, 8));
}
