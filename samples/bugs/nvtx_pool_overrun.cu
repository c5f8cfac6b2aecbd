// A grid is rounded up by a whole block, so a kernel writes past its column into the next one of the pool.
// It passes, because that one is written only afterwards.
#include "nvtx_pool.cuh"

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  sample::NvtxPool pool;
  int* values = pool.take();
  int* doubled = pool.take();

  const int blocks = sample::mended(argc, argv) ? column::blocks : column::rows / column::threads + 1;
  fill<<<blocks, column::threads, 0, stream>>>(values, 1);
  twice<<<column::blocks, column::threads, 0, stream>>>(values, doubled);

  const bool right = column::holds(doubled, stream, 2, 2);
  pool.give_back(values);
  pool.give_back(doubled);
  return sample::report(right);
}
