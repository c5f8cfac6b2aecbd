// A kernel stages two arrays with cp.async, and gives only one of them a source size. The other's last copy
// reads 12 bytes past its allocation.
#include "async_copy.cuh"
#include "column.cuh"

constexpr int count = 1001;
constexpr int padded_count = 1004;

__global__ void add_staged(const int* left, const int* right, int size, int* sums) {
  alignas(16) __shared__ int tiles[2][column::threads * sample::ints_in_copy];
  const int first = column::row() * sample::ints_in_copy;
  if (first >= size) return;
  const int ints = min(sample::ints_in_copy, size - first);
  sample::copy_with_zero_fill(tiles[0] + first, left + first, ints);
  sample::copy_whole(tiles[1] + first, right + first);
  for (int i = first; i < first + ints; ++i) sums[i] = tiles[0][i] + tiles[1][i];
}

int main(int argc, char** argv) {
  int* sums = sample::zeroed_array<int>(count);
  const int* left = sample::upload(column::sequence(1, 1, count));
  const int* right =
      sample::upload(column::sequence(1, 1, sample::mended(argc, argv) ? padded_count : count));
  add_staged<<<1, column::threads>>>(left, right, count, sums);
  return sample::report(sample::download(sums, count, nullptr) == column::sequence(2, 2, count));
}
