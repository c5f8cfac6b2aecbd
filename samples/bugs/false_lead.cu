// After spark-rapids 11835. The bug is a missing barrier around a shared counter in decode_page.
// The false lead is replace_nulls, which reads unwritten memory, also when mended, and uses none of it.
#include "column.cuh"
#include "scramble.cuh"

__host__ __device__ int decode(int row) { return static_cast<int>(sample::scramble(row) % 1000); }

__global__ void decode_page(const int* skipped_rows, int* values, bool barrier) {
  __shared__ int rows_before;
  if (threadIdx.x == 0) rows_before = 0;
  __syncthreads();

  if (threadIdx.x == 0) rows_before += skipped_rows[blockIdx.x];
  const int value = decode(column::row());
  if (barrier) __syncthreads();
  values[column::row()] = rows_before + value;
}

// A row's mask is all ones if it is null. Both sides are loaded, to spare a branch.
__global__ void replace_nulls(const int* values, const int* masks, const int* replacements, int* result) {
  const int row = column::row();
  result[row] = (values[row] & ~masks[row]) | (replacements[row] & masks[row]);
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const std::vector<int> skipped = column::sequence(10, 10, column::blocks);
  const int* skipped_rows = sample::upload(skipped);
  const int* no_nulls = column::zeroed();
  const int* replacements = sample::unwritten_array<int>(column::rows);
  int* values = column::zeroed();
  int* result = column::zeroed();

  const bool mended = sample::mended(argc, argv);
  decode_page<<<column::blocks, column::threads, 0, stream>>>(skipped_rows, values, mended);
  replace_nulls<<<column::blocks, column::threads, 0, stream>>>(values, no_nulls, replacements, result);

  std::vector<int> expected(column::rows);
  for (int row = 0; row < column::rows; ++row) expected[row] = skipped[row / column::threads] + decode(row);
  return sample::report(sample::download(result, column::rows, stream) == expected);
}
