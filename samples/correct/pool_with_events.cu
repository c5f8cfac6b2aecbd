// Blocks pass between streams and are reused with no host sync: in a sub-allocator, and in CUDA's own pool.
#include <utility>

#include "pool.cuh"

constexpr int batches = 8;

// Each batch is filled on one stream and read on the other, and the two swap parts every second batch.
template <typename Take, typename GiveBack>
bool run_batches(sample::Pool& results, Take take, GiveBack give_back) {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  // Taken first, so that no result gets a block that was given back.
  std::vector<int*> doubled(batches);
  for (int*& result : doubled) result = results.take(consumer);

  for (int batch = 0; batch < batches; ++batch) {
    int* values = take(producer);
    fill<<<column::blocks, column::threads, 0, producer>>>(values, batch);
    sample::wait_for(producer, consumer);
    twice<<<column::blocks, column::threads, 0, consumer>>>(values, doubled[batch]);
    give_back(values, consumer);
    if (batch % 2 == 1) std::swap(producer, consumer);
  }

  CHECK(cudaDeviceSynchronize());
  bool right = true;
  for (int batch = 0; batch < batches; ++batch)
    right &= column::holds(doubled[batch], consumer, 2 * batch, 2);
  return right;
}

int* allocate_async(cudaStream_t stream) {
  int* values = nullptr;
  CHECK(cudaMallocAsync(&values, column::bytes, stream));
  return values;
}

void free_async(int* values, cudaStream_t stream) { CHECK(cudaFreeAsync(values, stream)); }

int main() {
  sample::Pool pool;
  const auto take = [&](cudaStream_t stream) { return pool.take(stream); };
  const auto give_back = [&](int* values, cudaStream_t stream) { pool.give_back(values, stream); };
  return sample::report(run_batches(pool, allocate_async, free_async) && run_batches(pool, take, give_back));
}
