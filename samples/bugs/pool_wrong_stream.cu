// A block goes back to its pool on the stream that took it, while a kernel on another still reads it.
// No CUDA call marks the reuse. In PyTorch this is a missing record_stream.
#include "pool.cuh"

int* load(sample::Pool& pool, int first, cudaStream_t stream) {
  int* block = pool.take(stream);
  fill<<<column::blocks, column::threads, 0, stream>>>(block, first);
  return block;
}

int main(int argc, char** argv) {
  cudaStream_t loading = sample::new_stream();
  cudaStream_t computing = sample::new_stream();
  sample::Pool pool;
  int* doubled = pool.take(computing);

  int* batch = load(pool, 1, loading);
  sample::wait_for(loading, computing);
  twice<<<column::blocks, column::threads, 0, computing>>>(batch, doubled);
  pool.give_back(batch, sample::mended(argc, argv) ? computing : loading);

  sample::do_host_work();
  const int* next = load(pool, 500, loading);
  return sample::report(column::holds(doubled, computing, 2, 2) && column::holds(next, loading, 500));
}
