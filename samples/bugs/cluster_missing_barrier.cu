// The two blocks of a cluster fill each other's table, and then wait only for their own threads before they
// read. It passes, because they spend far longer on their hash than the remote store takes.
#include "capability.cuh"
#include "column.cuh"
#include "scramble.cuh"

#if __CUDA_ARCH__ >= 900
__device__ void sync_cluster() {
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
}
#endif

__global__ void swap_tables([[maybe_unused]] const int* values, [[maybe_unused]] int* found,
                            [[maybe_unused]] bool cluster_barrier) {
#if __CUDA_ARCH__ >= 900
  __shared__ int table[column::threads];
  table[threadIdx.x] = 0;
  sync_cluster();

  int* remote = static_cast<int*>(__cluster_map_shared_rank(table, __clusterRelativeBlockRank() ^ 1));
  remote[threadIdx.x] = values[column::row()];
  const unsigned slot = sample::scramble(column::row()) % column::threads;
  __syncthreads();
  if (cluster_barrier) sync_cluster();
  found[column::row()] = table[slot];

  // A block's shared memory must outlive the other's stores to it.
  sync_cluster();
#endif
}

int main(int argc, char** argv) {
  sample::require_capability(sample::hopper);
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(1));
  int* found = column::zeroed();

  cudaLaunchAttribute pairs{};
  pairs.id = cudaLaunchAttributeClusterDimension;
  pairs.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t launch{dim3(column::blocks), dim3(column::threads), 0, stream, &pairs, 1};
  CHECK(cudaLaunchKernelEx(&launch, swap_tables, values, found, sample::mended(argc, argv)));

  std::vector<int> expected(column::rows);
  for (int row = 0; row < column::rows; ++row) {
    const int other_block = (row / column::threads) ^ 1;
    expected[row] =
        other_block * column::threads + static_cast<int>(sample::scramble(row) % column::threads) + 1;
  }
  return sample::report(sample::download(found, column::rows, stream) == expected);
}
