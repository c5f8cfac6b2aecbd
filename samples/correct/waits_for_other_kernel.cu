// Two kernels on two streams wait for each other, so they cannot be replayed one at a time.
#include "arrays.cuh"

constexpr int patience_milliseconds = 3000;

// One kernel plays both sides: loading a second would wait for the first to end.
__global__ void meet(volatile int* arrived, int side, int* met) {
  arrived[side] = 1;
  __threadfence();
  for (int waited = 0; waited < patience_milliseconds && arrived[1 - side] == 0; ++waited) sample::spin(1);
  met[side] = arrived[1 - side];
}

int main() {
  cudaStream_t first = sample::new_stream();
  cudaStream_t second = sample::new_stream();
  int* arrived = sample::zeroed_array<int>(2);
  int* met = sample::zeroed_array<int>(2);

  meet<<<1, 1, 0, first>>>(arrived, 0, met);
  meet<<<1, 1, 0, second>>>(arrived, 1, met);
  CHECK(cudaDeviceSynchronize());
  return sample::report(sample::download(met, 2, first) == std::vector{1, 1});
}
