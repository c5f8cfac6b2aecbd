// A grid is rounded up by a whole block, so a kernel writes past its column. The size is a multiple of 512
// bytes, so the next allocation begins right there. It passes, because that one is written only afterwards.
#include <utility>

#include "column.cuh"

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  if (doubled < values) std::swap(values, doubled);

  const int blocks = sample::mended(argc, argv) ? column::blocks : column::rows / column::threads + 1;
  fill<<<blocks, column::threads, 0, stream>>>(values, 1);
  twice<<<column::blocks, column::threads, 0, stream>>>(values, doubled);

  // With space between the two, this would be an ordinary overrun.
  const bool touching = doubled == values + column::rows;
  if (!touching) std::puts("the allocations are not neighbours");
  return sample::report(column::holds(doubled, stream, 2, 2) && touching);
}
