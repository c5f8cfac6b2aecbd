// A loader warp signals its barrier while its cp.async of scale factors is in flight, so the other warp may
// use a stale scale. It passes, because that warp's hash takes far longer than the copy.
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>

#include "capability.cuh"
#include "column.cuh"
#include "scramble.cuh"
#include "waiting.cuh"

constexpr int blocks = 8;
constexpr int lanes = 32;
constexpr int rows = blocks * lanes;

__global__ void scaled_tile(const int* scales, int* found, bool wait_for_copy) {
  __shared__ int scale[lanes];
  __shared__ __mbarrier_t full;
  const unsigned lane = threadIdx.x % lanes;
  const unsigned row = blockIdx.x * lanes + lane;
  const bool loader = threadIdx.x < lanes;
  if (threadIdx.x == 0) __mbarrier_init(&full, 2 * lanes);
  if (loader) scale[lane] = 0;
  __syncthreads();

  if (loader) {
    __pipeline_memcpy_async(&scale[lane], &scales[row], sizeof(int));
    __pipeline_commit();
    if (wait_for_copy) __pipeline_wait_prior(0);
    __mbarrier_arrive(&full);
    __pipeline_wait_prior(0);
    return;
  }
  const __mbarrier_token_t phase = __mbarrier_arrive(&full);
  sample::wait_until([&] { return __mbarrier_test_wait(&full, phase); });
  const unsigned slot = sample::scramble(row) % lanes;
  found[row] = scale[slot];
}

int main(int argc, char** argv) {
  sample::require_capability(sample::ampere);
  cudaStream_t stream = sample::new_stream();
  const std::vector<int> factors = column::sequence(1, 2, rows);
  const int* scales = sample::upload(factors);
  int* found = sample::zeroed_array<int>(rows);

  scaled_tile<<<blocks, 2 * lanes, 0, stream>>>(scales, found, sample::mended(argc, argv));

  std::vector<int> expected(rows);
  for (int row = 0; row < rows; ++row)
    expected[row] = factors[row - row % lanes + sample::scramble(row) % lanes];
  return sample::report(sample::download(found, rows, stream) == expected);
}
