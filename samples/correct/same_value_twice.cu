// Two unordered kernels write the same values to the same bytes, so their order changes nothing.
#include "column.cuh"

int main() {
  cudaStream_t left = sample::new_stream();
  cudaStream_t right = sample::new_stream();
  int* values = column::zeroed();

  for (cudaStream_t stream : {left, right}) fill<<<column::blocks, column::threads, 0, stream>>>(values, 1);
  sample::wait_for(right, left);
  return sample::report(column::holds(values, left, 1));
}
