// Threads past the array's end still issue their cp.async, with a source size of 0, as CUTLASS's do.
#include "async_copy.cuh"
#include "column.cuh"

constexpr int count = 800;
constexpr int tile_size = column::threads * sample::ints_in_copy;

__global__ void stage(const int* values, int size, int* staged) {
  alignas(16) __shared__ int tile[tile_size];
  const int first = column::row() * sample::ints_in_copy;
  sample::copy_with_zero_fill(tile + first, values + first, first < size ? sample::ints_in_copy : 0);
  for (int i = first; i < first + sample::ints_in_copy; ++i) staged[i] = tile[i];
}

int main() {
  std::vector<int> expected = column::sequence(1, 1, count);
  int* staged = sample::zeroed_array<int>(tile_size);
  const int* values = sample::upload(expected);
  stage<<<1, column::threads>>>(values, count, staged);
  expected.resize(tile_size);
  return sample::report(sample::download(staged, tile_size, nullptr) == expected);
}
