// Nothing orders the two kernels, but a copy of four bytes to pinned memory follows the first. The host might
// have polled those bytes, which no trace shows. This one reads them only at the end.

#include "column.cuh"

int main(int argc, char** argv) {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  int* first = sample::pinned_array<int>(1);

  fill<<<column::blocks, column::threads, 0, producer>>>(values, 1);
  CHECK(cudaMemcpyAsync(first, values, sizeof(int), cudaMemcpyDeviceToHost, producer));
  sample::do_host_work();
  if (sample::mended(argc, argv)) sample::wait_for(producer, consumer);
  twice<<<column::blocks, column::threads, 0, consumer>>>(values, doubled);

  const bool right = column::holds(doubled, consumer, 2, 2);
  CHECK(cudaStreamSynchronize(producer));
  return sample::report(right && *first == 1);
}
