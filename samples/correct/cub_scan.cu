// CUB's scan passes sums between blocks through scratch memory, some of which it never writes.
#include <cub/device/device_scan.cuh>

#include "column.cuh"

constexpr int count = 100'000;

int main() {
  cudaStream_t stream = sample::new_stream();
  const int* ones = sample::upload(std::vector(count, 1));
  int* sums = sample::unwritten_array<int>(count);

  size_t scratch_bytes = 0;
  CHECK(cub::DeviceScan::InclusiveSum(nullptr, scratch_bytes, ones, sums, count, stream));
  char* scratch = sample::unwritten_array<char>(scratch_bytes);
  CHECK(cub::DeviceScan::InclusiveSum(scratch, scratch_bytes, ones, sums, count, stream));
  return sample::report(sample::download(sums, count, stream) == column::sequence(1, 1, count));
}
