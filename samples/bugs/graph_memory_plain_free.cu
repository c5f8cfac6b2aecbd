// cudaFree takes memory that a graph allocated, while a kernel may still read it. Unlike a free of what
// cudaMalloc gave, this one does not wait.
#include "graphs.cuh"

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* doubled = column::zeroed();
  int* values = nullptr;
  sample::begin_capture(stream);
  CHECK(cudaMallocAsync(&values, column::bytes, stream));
  fill<<<column::blocks, column::threads, 0, stream>>>(values, 1);
  CHECK(cudaGraphLaunch(sample::instantiate(sample::end_capture(stream)), stream));
  CHECK(cudaStreamSynchronize(stream));

  twice<<<column::blocks, column::threads, 0, stream>>>(values, doubled);
  sample::do_host_work();
  if (sample::mended(argc, argv)) CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaFree(values));

  return sample::report(column::holds(doubled, stream, 2, 2));
}
