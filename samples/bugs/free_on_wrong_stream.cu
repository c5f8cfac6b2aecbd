// A column is freed in the order of one stream while a kernel on another reads it.
#include "column.cuh"

int main(int argc, char** argv) {
  cudaStream_t computing = sample::new_stream();
  cudaStream_t cleaning = sample::new_stream();
  int* doubled = column::zeroed();
  int* values = nullptr;
  CHECK(cudaMallocAsync(&values, column::bytes, computing));
  fill<<<column::blocks, column::threads, 0, computing>>>(values, 1);
  CHECK(cudaStreamSynchronize(computing));

  twice<<<column::blocks, column::threads, 0, computing>>>(values, doubled);
  sample::do_host_work();
  CHECK(cudaFreeAsync(values, sample::mended(argc, argv) ? computing : cleaning));

  return sample::report(column::holds(doubled, computing, 2, 2));
}
