// Two tiles take turns: a bulk copy fills one while all warps read the other.
#include "capability.cuh"
#include "column.cuh"
#include "mbarrier.cuh"

constexpr int steps = 6;

__global__ void add_tiles([[maybe_unused]] const int* values, [[maybe_unused]] int* sums) {
#if __CUDA_ARCH__ >= 900
  constexpr int stages = 2;
  __shared__ __align__(128) int tiles[stages][column::threads];
  __shared__ sample::Mbarrier landed[stages];
  constexpr unsigned bytes = sizeof tiles[0];
  if (threadIdx.x < stages) landed[threadIdx.x].init();
  __syncthreads();

  const auto fetch = [&](int step) {
    if (threadIdx.x != 0 || step >= steps) return;
    const int stage = step % stages;
    landed[stage].arrive_and_expect(bytes);
    asm volatile(BULK_LOAD ::"r"(sample::shared_address(tiles[stage])),
                 "l"(&values[step * column::rows + column::row()]), "r"(bytes), "r"(landed[stage].address())
                 : "memory");
  };
  for (int step = 0; step < stages; ++step) fetch(step);

  int sum = 0;
  for (int step = 0; step < steps; ++step) {
    landed[step % stages].wait(step / stages);
    sum += tiles[step % stages][threadIdx.x];
    __syncthreads();
    fetch(step + stages);
  }
  sums[column::row()] = sum;
#endif
}

int main() {
  sample::require_capability(sample::hopper);
  cudaStream_t stream = sample::new_stream();
  const int* values = sample::upload(column::sequence(0, 1, steps * column::rows));
  int* sums = column::zeroed();

  add_tiles<<<column::blocks, column::threads, 0, stream>>>(values, sums);
  return sample::report(column::holds(sums, stream, column::rows * steps * (steps - 1) / 2, steps));
}
