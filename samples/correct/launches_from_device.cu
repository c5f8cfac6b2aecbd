// Uploads a column and reads it back, then doubles it in a kernel that another kernel launches.
#include "column.cuh"

__global__ void launch_twice(const int* values, int* doubled) {
// clang cannot parse a launch in device code.
#ifdef __NVCC__
  twice<<<column::blocks, column::threads>>>(values, doubled);
#endif
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  const std::vector<int> numbers = column::sequence(1);
  CHECK(cudaMemcpyAsync(values, numbers.data(), column::bytes, cudaMemcpyHostToDevice, stream));
  const bool uploaded = column::holds(values, stream, 1);

  launch_twice<<<1, 1, 0, stream>>>(values, doubled);
  return sample::report(uploaded && column::holds(doubled, stream, 2, 2));
}
