// A kernel is launched so that it may overlap the one before it, and never waits for that one's output.
// It passes, because the host is busy between the two launches.
#include "chain.cuh"

__global__ void project(int* hidden) {
  chain::trigger();
  hidden[column::row()] = 1 + column::row();
}

__global__ void activate(const int* hidden, int* output, bool waits) {
  if (waits) chain::wait();
  output[column::row()] = 2 * hidden[column::row()];
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* hidden = column::zeroed();
  int* output = column::zeroed();

  project<<<column::blocks, column::threads, 0, stream>>>(hidden);
  sample::do_host_work();
  chain::launch(activate, stream, hidden, output, sample::mended(argc, argv));
  return sample::report(column::holds(output, stream, 2, 2));
}
