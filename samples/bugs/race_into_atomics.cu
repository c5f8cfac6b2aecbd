// Nothing orders the two kernels. The second sums with float atomics, so its result differs in every run
// anyway.

#include <cmath>

#include "column.cuh"

__global__ void sum_roots(const int* values, float* total) {
  atomicAdd(total, sqrtf(static_cast<float>(values[column::row()])));
}

int main(int argc, char** argv) {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  int* values = column::zeroed();
  auto* total = sample::zeroed_array<float>(1);

  fill<<<column::blocks, column::threads, 0, producer>>>(values, 1);
  sample::do_host_work();
  if (sample::mended(argc, argv)) sample::wait_for(producer, consumer);
  sum_roots<<<column::blocks, column::threads, 0, consumer>>>(values, total);

  double expected = 0;
  for (const int value : column::sequence(1)) expected += std::sqrt(value);
  return sample::report(std::abs(sample::download(total, 1, consumer)[0] - expected) < expected / 1000);
}
