// Two unordered kernels each add to the same values, with no atomics. One after the other, in either order,
// they give the right sum; side by side they lose updates.

#include "column.cuh"

__global__ void add_one(int* values) { ++values[column::row()]; }
__global__ void add_two(int* values) { values[column::row()] += 2; }

int main(int argc, char** argv) {
  cudaStream_t left = sample::new_stream();
  cudaStream_t right = sample::new_stream();
  int* values = column::zeroed();

  add_one<<<column::blocks, column::threads, 0, left>>>(values);
  sample::do_host_work();
  if (sample::mended(argc, argv)) sample::wait_for(left, right);
  add_two<<<column::blocks, column::threads, 0, right>>>(values);

  sample::wait_for(left, right);
  return sample::report(column::holds(values, right, 3, 0));
}
