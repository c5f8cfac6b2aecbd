// One thread puts a scale in shared memory and all read it, with no barrier between. The result stays in
// managed memory, so no copy to the host shows it. It passes, because the hash takes far longer than the
// store.

#include "column.cuh"
#include "scramble.cuh"

__global__ void scale_hashes(unsigned* scaled, unsigned wanted, bool barrier) {
  __shared__ volatile unsigned scale;
  if (threadIdx.x == 0) scale = 1;
  __syncthreads();

  if (threadIdx.x == 0) scale = wanted;
  const unsigned hash = sample::scramble(column::row());
  if (barrier) __syncthreads();
  scaled[column::row()] = hash * scale;
}

int main(int argc, char** argv) {
  constexpr unsigned scale = 3;
  unsigned* scaled = nullptr;
  CHECK(cudaMallocManaged(&scaled, column::bytes));
  scale_hashes<<<column::blocks, column::threads>>>(scaled, scale, sample::mended(argc, argv));
  CHECK(cudaDeviceSynchronize());

  bool right = true;
  for (int row = 0; row < column::rows; ++row) right &= scaled[row] == sample::scramble(row) * scale;
  return sample::report(right);
}
