// Thread 0 starts the next bulk copy into a tile once its own warp has read it, while other warps may still
// need it. It passes, because the copy takes longer than they do.
#include "capability.cuh"
#include "column.cuh"
#include "mbarrier.cuh"

constexpr int steps = 2;

__global__ void add_tiles([[maybe_unused]] const int* values, [[maybe_unused]] int* sums,
                          [[maybe_unused]] bool barrier) {
#if __CUDA_ARCH__ >= 900
  __shared__ __align__(128) int tile[column::threads];
  __shared__ sample::Mbarrier landed[steps];
  constexpr unsigned bytes = sizeof tile;
  if (threadIdx.x < steps) landed[threadIdx.x].init();
  __syncthreads();

  int sum = 0;
  for (int step = 0; step < steps; ++step) {
    if (threadIdx.x == 0) {
      landed[step].arrive_and_expect(bytes);
      asm volatile(BULK_LOAD ::"r"(sample::shared_address(tile)),
                   "l"(&values[step * column::rows + column::row()]), "r"(bytes), "r"(landed[step].address())
                   : "memory");
    }
    landed[step].wait(0);
    sum += tile[threadIdx.x];
    __syncwarp();
    if (barrier) __syncthreads();
  }
  sums[column::row()] = sum;
#endif
}

int main(int argc, char** argv) {
  sample::require_capability(sample::hopper);
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(0, 1, steps * column::rows));
  int* sums = column::zeroed();

  add_tiles<<<column::blocks, column::threads, 0, stream>>>(values, sums, sample::mended(argc, argv));
  return sample::report(column::holds(sums, stream, column::rows, steps));
}
