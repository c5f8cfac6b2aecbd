// A kernel counts its rounds in a volatile word. Another kernel and a copy look at that word with no wait, as
// a progress bar does, and any count is right.
#include "column.cuh"

constexpr int rounds = 8;

__global__ void work(int* values, volatile int* progress) {
  for (int round = 1; round <= rounds; ++round) {
    ++values[column::row()];
    if (column::row() == 0) *progress = round;
  }
}

__global__ void watch(const volatile int* progress, int* seen) { *seen = *progress; }

int main() {
  cudaStream_t working = sample::new_stream();
  cudaStream_t watching = sample::new_stream();
  int* values = column::zeroed();
  int* progress = sample::zeroed_array<int>(1);
  int* seen = sample::zeroed_array<int>(1);

  work<<<column::blocks, column::threads, 0, working>>>(values, progress);
  sample::do_host_work();
  watch<<<1, 1, 0, watching>>>(progress, seen);
  const int by_kernel = sample::download(seen, 1, watching)[0];
  const int by_copy = sample::download(progress, 1, watching)[0];

  return sample::report(by_kernel <= by_copy && by_copy <= rounds &&
                        column::holds(values, working, rounds, 0));
}
