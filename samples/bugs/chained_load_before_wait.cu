// A chained kernel loads its bias before its dependency wait, as if that were a constant. But the kernel
// before it writes the bias. It passes, because the host is busy between the two launches.
#include "chain.cuh"

__global__ void project(int* hidden, int* bias) {
  chain::trigger();
  hidden[column::row()] = column::row();
  bias[column::row()] = 5;
}

__global__ void add_bias(int* hidden, const int* bias, bool waits_first) {
  if (waits_first) chain::wait();
  const int own_bias = bias[column::row()];
  chain::wait();
  hidden[column::row()] += own_bias;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* hidden = column::zeroed();
  int* bias = column::zeroed();

  project<<<column::blocks, column::threads, 0, stream>>>(hidden, bias);
  sample::do_host_work();
  chain::launch(add_bias, stream, hidden, bias, sample::mended(argc, argv));
  return sample::report(column::holds(hidden, stream, 5));
}
