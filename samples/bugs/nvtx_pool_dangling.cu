// A kernel reads a column that has gone back to the program's own pool.
// It passes, because nothing has taken the column since.
#include "nvtx_pool.cuh"

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  sample::NvtxPool pool;
  int* values = pool.take();
  int* doubled = pool.take();
  fill<<<column::blocks, column::threads, 0, stream>>>(values, 1);
  CHECK(cudaStreamSynchronize(stream));

  const bool evicted = !sample::mended(argc, argv);
  if (evicted) pool.give_back(values);
  twice<<<column::blocks, column::threads, 0, stream>>>(values, doubled);

  const bool right = column::holds(doubled, stream, 2, 2);
  if (!evicted) pool.give_back(values);
  pool.give_back(doubled);
  return sample::report(right);
}
