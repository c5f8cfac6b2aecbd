// Nothing orders the two kernels. The second writes its result straight into pinned memory, so no copy to the
// host shows it.
#include "column.cuh"

int main(int argc, char** argv) {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = sample::pinned_array<int>(column::rows);

  fill<<<column::blocks, column::threads, 0, producer>>>(values, 1);
  sample::do_host_work();
  if (sample::mended(argc, argv)) sample::wait_for(producer, consumer);
  twice<<<column::blocks, column::threads, 0, consumer>>>(values, doubled);
  CHECK(cudaDeviceSynchronize());
  return sample::report(std::vector(doubled, doubled + column::rows) == column::sequence(2, 2));
}
