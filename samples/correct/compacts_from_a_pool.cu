// Each block compacts its odd rows through a counter in shared memory, so their order follows the timing of
// its warps. Only racecheck can tell that from a race, and it must run at the addresses of a stream-ordered
// pool.

#include <algorithm>

#include "column.cuh"

__global__ void keep_odd_rows(int* kept) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (column::row() % 2 == 1) kept[blockIdx.x * blockDim.x / 2 + atomicAdd(&count, 1)] = column::row();
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* kept = nullptr;
  CHECK(cudaMallocAsync(&kept, column::bytes / 2, stream));
  keep_odd_rows<<<column::blocks, column::threads, 0, stream>>>(kept);

  std::vector<int> rows = sample::download(kept, column::rows / 2, stream);
  std::ranges::sort(rows);
  return sample::report(rows == column::sequence(1, 2, column::rows / 2));
}
