// A kernel reads a column after cudaFree. It passes, because a neighbour keeps the page mapped
// and nothing has taken the block since.
#include "column.cuh"

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* doubled = column::zeroed();
  int* values = sample::upload(column::sequence(1));

  const bool evicted = !sample::mended(argc, argv);
  if (evicted) CHECK(cudaFree(values));
  twice<<<column::blocks, column::threads, 0, stream>>>(values, doubled);

  const bool right = column::holds(doubled, stream, 2, 2);
  if (!evicted) CHECK(cudaFree(values));
  return sample::report(right);
}
