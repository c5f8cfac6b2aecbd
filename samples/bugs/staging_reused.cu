// A pinned staging buffer is refilled while the copy of the last batch may not have read it yet.
// It passes, because the next batch takes longer to arrive than the copy takes.
#include <numeric>

#include "column.cuh"

void send_batch(int* staging, int first, int* batch, cudaStream_t stream) {
  std::iota(staging, staging + column::rows, first);
  CHECK(cudaMemcpyAsync(batch, staging, column::bytes, cudaMemcpyHostToDevice, stream));
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* staging = sample::pinned_array<int>(column::rows);
  int* earlier = column::zeroed();
  int* later = column::zeroed();

  send_batch(staging, 100, earlier, stream);
  sample::do_host_work();
  if (sample::mended(argc, argv)) CHECK(cudaStreamSynchronize(stream));
  send_batch(staging, 200, later, stream);
  CHECK(cudaStreamSynchronize(stream));

  return sample::report(column::holds(earlier, stream, 100) && column::holds(later, stream, 200));
}
