// A kernel is given one buffer and the distance to another, and the same instructions read and write both.
#include "column.cuh"

__global__ void double_both(int* first, ptrdiff_t bytes_to_second) {
  int* values = reinterpret_cast<int*>(reinterpret_cast<char*>(first) + blockIdx.y * bytes_to_second);
  values[column::row()] *= 2;
}

ptrdiff_t bytes_between(const int* from, const int* to) {
  return reinterpret_cast<intptr_t>(to) - reinterpret_cast<intptr_t>(from);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* keys = sample::upload(column::sequence(1));
  const int* between = sample::upload(column::sequence(2));
  int* values = sample::upload(column::sequence(3));

  const dim3 blocks(column::blocks, 2);
  double_both<<<blocks, column::threads, 0, stream>>>(keys, bytes_between(keys, values));
  double_both<<<blocks, column::threads, 0, stream>>>(values, bytes_between(values, keys));
  return sample::report(column::holds(keys, stream, 4, 4) && column::holds(between, stream, 2) &&
                        column::holds(values, stream, 12, 4));
}
