// Each layer of a chain loads its weights while the layer before it still runs, and waits before it touches
// that one's output. The layers take turns at two buffers.
#include <utility>

#include "chain.cuh"

__global__ void add_weights(const int* weights, const int* input, int* output) {
  chain::trigger();
  const int weight = weights[column::row()];
  chain::wait();
  output[column::row()] = input[column::row()] + weight;
}

int main() {
  constexpr int layers = 4;
  cudaStream_t stream = sample::new_stream();
  int* weights = column::zeroed();
  int* input = column::zeroed();
  int* output = column::zeroed();
  fill<<<column::blocks, column::threads, 0, stream>>>(weights, 1);
  CHECK(cudaStreamSynchronize(stream));

  for (int layer = 0; layer < layers; ++layer) {
    chain::launch(add_weights, stream, weights, input, output);
    std::swap(input, output);
  }
  return sample::report(column::holds(input, stream, layers, layers));
}
