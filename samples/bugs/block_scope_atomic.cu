// All blocks add to one global histogram with an atomic whose scope is a single block.
// It passes, because today's GPUs carry out global atomics of every scope in the cache that all blocks share.
#include "column.cuh"

constexpr int bins = 64;

__global__ void count_keys(const int* keys, int* histogram, bool device_scope) {
  int* bin = &histogram[keys[column::row()] % bins];
  if (device_scope) {
    atomicAdd(bin, 1);
  } else {
    atomicAdd_block(bin, 1);
  }
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const int* keys = sample::upload(column::sequence(0));
  int* histogram = sample::zeroed_array<int>(bins);

  count_keys<<<column::blocks, column::threads, 0, stream>>>(keys, histogram, sample::mended(argc, argv));
  return sample::report(sample::download(histogram, bins, stream) == std::vector(bins, column::rows / bins));
}
