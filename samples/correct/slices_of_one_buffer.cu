// One large buffer is uploaded whole, worked on a slice at a time, and read back whole. It is no pool.
#include "column.cuh"

constexpr int slices = 8;
constexpr int slice_rows = 128 * column::rows;
constexpr int rows = slices * slice_rows;

int main() {
  cudaStream_t stream = sample::new_stream();
  int* values = sample::upload(column::sequence(1, 1, rows));
  for (int* slice = values; slice < values + rows; slice += slice_rows) {
    twice<<<slice_rows / column::threads, column::threads, 0, stream>>>(slice, slice);
  }
  return sample::report(sample::download(values, rows, stream) == column::sequence(2, 2, rows));
}
