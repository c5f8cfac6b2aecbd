// cudaMemset looks synchronous, but it runs on the legacy stream, which a non-blocking stream ignores.
#include "column.cuh"

__global__ void add(const int* values, const int* carry, int* sums) {
  sums[column::row()] = values[column::row()] + carry[column::row()];
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(1));
  int* carry = sample::upload(column::sequence(500));  // Left by an earlier query.
  int* sums = column::zeroed();

  CHECK(cudaMemset(carry, 0, column::bytes));
  sample::do_host_work();
  if (sample::mended(argc, argv)) CHECK(cudaStreamSynchronize(cudaStreamLegacy));
  add<<<column::blocks, column::threads, 0, stream>>>(values, carry, sums);
  return sample::report(column::holds(sums, stream, 1));
}
