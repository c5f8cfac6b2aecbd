// A kernel raises a flag in pinned memory when its data is written, and the host polls for it.
// That orders the consumer, though no CUDA call shows it.
#include <atomic>

#include "column.cuh"

// One block, so that a barrier covers every write.
__global__ void fill_and_flag(int* values, volatile int* flag) {
  for (int row = column::row(); row < column::rows; row += column::threads) values[row] = 1 + row;
  __threadfence_system();
  __syncthreads();
  if (threadIdx.x == 0) *flag = 1;
}

bool rises(int& flag) {
  for (int tries = 0; tries < 100'000; ++tries) {
    if (std::atomic_ref(flag).load(std::memory_order_acquire) != 0) return true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

int main() {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  int* flag = sample::pinned_array<int>(1);
  *flag = 0;

  fill_and_flag<<<1, column::threads, 0, producer>>>(values, flag);
  if (!rises(*flag)) return sample::report(false);
  twice<<<column::blocks, column::threads, 0, consumer>>>(values, doubled);
  return sample::report(column::holds(doubled, consumer, 2, 2));
}
