// Each of 100 launches adds one to a counter. Prints how many were refused, and how many ran.
#include "arrays.cuh"

__global__ void add_one(int* counter) { ++*counter; }

int main() {
  cudaStream_t stream = sample::new_stream();
  int* counter = sample::zeroed_array<int>(1);
  int errors = 0;
  for (int launch = 0; launch < 100; ++launch) {
    add_one<<<1, 1, 0, stream>>>(counter);
    if (!TRY(cudaGetLastError())) ++errors;
  }
  std::printf("errors %d, counter %d\n", errors, sample::download(counter, 1, stream)[0]);
}
