// After spark-rapids 3697. An aggregation finds no row in an empty group, and reads the row that its
// "none" mark names. The error surfaces in the copy behind a sort, which runs on another stream.
#include <algorithm>
#include <climits>

#include "arrays.cuh"

constexpr int groups = 4;
constexpr int rows = 8;

// Far enough from the block to fault, whatever lies beside it.
constexpr int no_row = INT_MIN;

__global__ void group_max(const int* values, const int* offsets, int* maxima, bool skip_empty) {
  int best = no_row;
  for (int row = offsets[threadIdx.x]; row < offsets[threadIdx.x + 1]; ++row) {
    if (best == no_row || values[row] > values[best]) best = row;
  }
  maxima[threadIdx.x] = skip_empty && best == no_row ? 0 : values[best];
}

// The keys are distinct, so a key's rank is its place.
__global__ void sort_keys(const int* keys, int* sorted, int milliseconds) {
  sample::spin(milliseconds);
  int rank = 0;
  for (int row = 0; row < rows; ++row) rank += keys[row] < keys[threadIdx.x] ? 1 : 0;
  sorted[rank] = keys[threadIdx.x];
}

struct Aggregation {
  void start(const int* offsets, bool skip_empty) const {
    group_max<<<1, groups, 0, stream>>>(values, offsets, maxima, skip_empty);
  }

  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload<int>({3, 1, 4, 1, 5, 9, 2, 6});
  int* maxima = sample::zeroed_array<int>(groups);
};

struct Sort {
  void start(int milliseconds) const { sort_keys<<<1, rows, 0, stream>>>(keys, sorted, milliseconds); }

  cudaStream_t stream = sample::new_stream();
  const int* keys = sample::upload<int>({8, 3, 5, 1, 7, 2, 6, 4});
  int* sorted = sample::zeroed_array<int>(rows);
};

int main(int argc, char** argv) {
  const Aggregation aggregation;
  const Sort sort;
  const int* full_groups = sample::upload<int>({0, 2, 4, 6, 8});
  const int* one_empty_group = sample::upload<int>({0, 2, 2, 6, 8});
  const bool mended = sample::mended(argc, argv);

  // The first batch loads both kernels, so that they can overlap in the second.
  sort.start(0);
  aggregation.start(full_groups, mended);
  CHECK(cudaDeviceSynchronize());

  sort.start(20);
  aggregation.start(one_empty_group, mended);
  const std::vector<int> sorted = sample::download(sort.sorted, rows, sort.stream);
  const std::vector<int> maxima = sample::download(aggregation.maxima, groups, aggregation.stream);
  return sample::report(std::ranges::is_sorted(sorted) && maxima == std::vector{3, 0, 9, 6});
}
