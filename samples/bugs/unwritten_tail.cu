// An output is padded to whole blocks. One kernel writes only its real rows, and the next sums them all.
// It passes, because fresh device memory is zero.
#include "arrays.cuh"

constexpr unsigned threads = 256;
constexpr unsigned rows = 1000;
constexpr unsigned padded_rows = 1024;

__global__ void measure(unsigned* lengths, unsigned written_rows) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < written_rows) lengths[row] = row < rows ? row : 0;
}

__global__ void sum(const unsigned* lengths, unsigned* total) {
  unsigned so_far = 0;
  for (unsigned row = 0; row < padded_rows; ++row) so_far += lengths[row];
  *total = so_far;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  auto* lengths = sample::unwritten_array<unsigned>(padded_rows);
  auto* total = sample::zeroed_array<unsigned>(1);

  const unsigned written_rows = sample::mended(argc, argv) ? padded_rows : rows;
  measure<<<padded_rows / threads, threads, 0, stream>>>(lengths, written_rows);
  sum<<<1, 1, 0, stream>>>(lengths, total);
  return sample::report(sample::download(total, 1, stream)[0] == rows * (rows - 1) / 2);
}
