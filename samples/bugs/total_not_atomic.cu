// Each block adds its count to a global total with a plain load and store.
// It passes, because each block has more to hash than the one before, so no two end together.
#include "column.cuh"
#include "scramble.cuh"

constexpr int blocks = 4;

__host__ __device__ bool matches(int row) {
  unsigned hash = row;
  for (int round = 0; round <= row / column::threads; ++round) hash = sample::scramble(hash);
  return hash % 3 == 0;
}

__global__ void add_matches(int* total, bool atomic) {
  const int count = __syncthreads_count(matches(column::row()));
  if (threadIdx.x != 0) return;
  if (atomic) {
    atomicAdd(total, count);
  } else {
    *total += count;
  }
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* total = sample::zeroed_array<int>(1);

  add_matches<<<blocks, column::threads, 0, stream>>>(total, sample::mended(argc, argv));

  int expected = 0;
  for (int row = 0; row < blocks * column::threads; ++row) expected += matches(row) ? 1 : 0;
  return sample::report(sample::download(total, 1, stream)[0] == expected);
}
