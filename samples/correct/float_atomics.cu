// A sum of floats by atomics, whose last bits differ from run to run.
#include <cmath>

#include "column.cuh"

__global__ void sum_reciprocals(float* total) {
  atomicAdd(total, 1.0F / static_cast<float>(column::row() + 1));
}

int main() {
  cudaStream_t stream = sample::new_stream();
  auto* total = sample::zeroed_array<float>(1);
  sum_reciprocals<<<column::blocks, column::threads, 0, stream>>>(total);

  double expected = 0;
  for (int row = 0; row < column::rows; ++row) expected += 1.0 / (row + 1);
  return sample::report(std::abs(sample::download(total, 1, stream)[0] - expected) < 0.01);
}
