// The printf buffer and a __device__ variable lie outside every allocation that the program makes.
#include "arrays.cuh"

__device__ int visits = 40;

__global__ void visit(int* seen) {
  *seen = ++visits;
  printf("visit %d\n", *seen);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* seen = sample::zeroed_array<int>(1);
  for (int i = 0; i < 2; ++i) visit<<<1, 1, 0, stream>>>(seen);
  return sample::report(sample::download(seen, 1, stream)[0] == 42);
}
