// A vector is overwritten and freed before its copy runs. cudaMemcpyAsync has staged it by then.
#include <algorithm>

#include "column.cuh"

__global__ void stall() { sample::spin(5); }

void send(int* values, int first, cudaStream_t stream) {
  std::vector<int> parsed = column::sequence(first);
  CHECK(cudaMemcpyAsync(values, parsed.data(), column::bytes, cudaMemcpyHostToDevice, stream));
  // Through a volatile pointer, or the compiler would drop stores to memory that is about to be freed.
  std::fill_n(static_cast<volatile int*>(parsed.data()), parsed.size(), -1);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* earlier = column::zeroed();
  int* later = column::zeroed();

  stall<<<1, 1, 0, stream>>>();
  send(earlier, 100, stream);
  send(later, 200, stream);
  return sample::report(column::holds(earlier, stream, 100) && column::holds(later, stream, 200));
}
