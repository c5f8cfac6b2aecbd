// The first warp loads a table into shared memory, and the others read it with no barrier between.
// It passes, because they spend far longer on their hash than the load takes.
#include "column.cuh"
#include "scramble.cuh"

constexpr int slots = 64;
constexpr int weighted_slots = 32;

__global__ void weigh(const int* weights, int* found, bool barrier) {
  __shared__ int table[slots];
  if (threadIdx.x < slots) table[threadIdx.x] = 0;
  __syncthreads();

  if (threadIdx.x < weighted_slots) table[threadIdx.x] = weights[threadIdx.x];
  const unsigned slot = sample::scramble(column::row()) % slots;
  if (barrier) __syncthreads();
  found[column::row()] = table[slot];
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  std::vector<int> table = column::sequence(1, 1, weighted_slots);
  const int* weights = sample::upload(table);
  int* found = column::zeroed();

  weigh<<<column::blocks, column::threads, 0, stream>>>(weights, found, sample::mended(argc, argv));

  table.resize(slots);
  std::vector<int> expected(column::rows);
  for (int row = 0; row < column::rows; ++row) expected[row] = table[sample::scramble(row) % slots];
  return sample::report(sample::download(found, column::rows, stream) == expected);
}
