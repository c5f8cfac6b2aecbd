// A kernel writes one row past its column. Before that, the host reads back a list whose order differs in
// every run, and which has nothing to do with it.

#include "column.cuh"

__global__ void append_rows(int* list, int* count) { list[atomicAdd(count, 1)] = column::row(); }

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* list = column::zeroed();
  append_rows<<<column::blocks, column::threads, 0, stream>>>(list, sample::zeroed_array<int>(1));
  sample::download(list, column::rows, stream);

  constexpr int rows = column::rows - 1;
  int* values = sample::zeroed_array<int>(sample::mended(argc, argv) ? column::rows : rows);
  fill<<<column::blocks, column::threads, 0, stream>>>(values, 1);
  return sample::report(sample::download(values, rows, stream) == column::sequence(1, 1, rows));
}
