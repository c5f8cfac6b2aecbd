// The last cp.async of 16 bytes names a source size of 4, and the GPU fills the rest with zeros.
#include "async_copy.cuh"
#include "column.cuh"

constexpr int count = 1001;
constexpr int padded_count = 1004;

__global__ void stage(const int* values, int size, int* staged) {
  alignas(16) __shared__ int tile[column::threads * sample::ints_in_copy];
  const int first = column::row() * sample::ints_in_copy;
  if (first >= size) return;
  sample::copy_with_zero_fill(tile + first, values + first, min(sample::ints_in_copy, size - first));
  for (int i = first; i < first + sample::ints_in_copy; ++i) staged[i] = tile[i];
}

int main() {
  std::vector<int> expected = column::sequence(1, 1, count);
  const int* values = sample::upload(expected);
  int* staged = sample::zeroed_array<int>(padded_count);
  stage<<<1, column::threads>>>(values, count, staged);
  expected.resize(padded_count);
  return sample::report(sample::download(staged, padded_count, nullptr) == expected);
}
