// A block goes back to its pool as soon as the copy that spills it to the host is queued.
#include <algorithm>

#include "pool.cuh"

int* load(sample::Pool& pool, int first, cudaStream_t stream) {
  int* block = pool.take(stream);
  fill<<<column::blocks, column::threads, 0, stream>>>(block, first);
  return block;
}

int main(int argc, char** argv) {
  cudaStream_t loading = sample::new_stream();
  cudaStream_t spilling = sample::new_stream();
  sample::Pool pool;
  int* spilled = sample::pinned_array<int>(column::rows);

  int* batch = load(pool, 1, loading);
  sample::wait_for(loading, spilling);
  CHECK(cudaMemcpyAsync(spilled, batch, column::bytes, cudaMemcpyDeviceToHost, spilling));
  if (sample::mended(argc, argv)) {
    pool.give_back(batch, spilling);
  } else {
    pool.give_back_idle(batch);
  }

  sample::do_host_work();
  const int* next = load(pool, 500, loading);
  CHECK(cudaStreamSynchronize(spilling));
  const std::vector<int> expected = column::sequence(1);
  return sample::report(std::equal(expected.begin(), expected.end(), spilled) &&
                        column::holds(next, loading, 500));
}
