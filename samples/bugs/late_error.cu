// A kernel uses a "not found" mark as a row number and faults. The program hears of it in a copy,
// 50 launches later, and again in every call after that.
#include <climits>

#include "harness.cuh"

constexpr int not_found = INT_MIN;
constexpr int steps = 50;

// Slow enough that the host has queued everything else before it faults.
__global__ void reset_row(int* totals, int row) {
  sample::spin(20);
  totals[row] = 0;
}

__global__ void add_one(int* totals) { ++totals[0]; }

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream(cudaStreamDefault);
  int* totals = nullptr;
  CHECK(cudaMalloc(&totals, sizeof(int)));
  CHECK(cudaMemset(totals, 0, sizeof(int)));

  // A kernel's first launch loads it, which would wait for the GPU and so meet the error early.
  add_one<<<1, 1, 0, stream>>>(totals);
  CHECK(cudaStreamSynchronize(stream));

  const int row = sample::mended(argc, argv) ? 0 : not_found;
  reset_row<<<1, 1, 0, stream>>>(totals, row);
  for (int step = 0; step < steps; ++step) add_one<<<1, 1, 0, stream>>>(totals);

  int total = 0;
  bool right = TRY(cudaMemcpy(&total, totals, sizeof(int), cudaMemcpyDeviceToHost));
  right &= TRY(cudaStreamSynchronize(stream));
  right &= TRY(cudaDeviceSynchronize());
  right &= TRY(cudaFree(totals));
  return sample::report(right && total == steps);
}
