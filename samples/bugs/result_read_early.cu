// The host reads a pinned result before it knows that the copy is complete. It passes, because the host is
// busy for longer than the copy takes. No CUDA call marks the read, so no replay can see it.
#include <algorithm>

#include "column.cuh"

void fetch(const int* values, int* result, cudaStream_t stream) {
  CHECK(cudaMemcpyAsync(result, values, column::bytes, cudaMemcpyDeviceToHost, stream));
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(1));
  int* result = sample::pinned_array<int>(column::rows);
  std::fill_n(result, column::rows, 0);

  fetch(values, result, stream);
  sample::do_host_work();
  if (sample::mended(argc, argv)) CHECK(cudaStreamSynchronize(stream));
  const bool right = std::vector(result, result + column::rows) == column::sequence(1);
  CHECK(cudaStreamSynchronize(stream));
  return sample::report(right);
}
