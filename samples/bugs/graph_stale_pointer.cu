// A workspace is freed after capture, and the graph that reads it is launched again.
// It passes, because a neighbour keeps the page mapped and nothing has taken the block since.
#include "graphs.cuh"

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* doubled = column::zeroed();
  int* workspace = sample::upload(column::sequence(1));

  sample::begin_capture(stream);
  twice<<<column::blocks, column::threads, 0, stream>>>(workspace, doubled);
  cudaGraphExec_t executable = sample::instantiate(sample::end_capture(stream));
  CHECK(cudaGraphLaunch(executable, stream));
  bool right = column::holds(doubled, stream, 2, 2);

  const bool evicted = !sample::mended(argc, argv);
  if (evicted) CHECK(cudaFree(workspace));
  CHECK(cudaGraphLaunch(executable, stream));
  right &= column::holds(doubled, stream, 2, 2);
  if (!evicted) CHECK(cudaFree(workspace));
  return sample::report(right);
}
