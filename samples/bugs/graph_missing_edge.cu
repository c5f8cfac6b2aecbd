// A graph built by hand lacks the edge from the node that writes a column to the node that reads it.
// It passes, because the reader's branch starts with slow work.
#include "graphs.cuh"

__global__ void prepare(int milliseconds) {
  if (column::row() == 0) sample::spin(milliseconds);
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  const sample::KernelCall writing(fill, values, 1);
  const sample::KernelCall preparing(prepare, 20);
  const sample::KernelCall reading(twice, values, doubled);

  cudaGraph_t graph = sample::new_graph();
  cudaGraphNode_t fill_node = nullptr;
  cudaGraphNode_t prepare_node = nullptr;
  cudaGraphNode_t twice_node = nullptr;
  CHECK(cudaGraphAddKernelNode(&fill_node, graph, nullptr, 0, writing.parameters()));
  CHECK(cudaGraphAddKernelNode(&prepare_node, graph, nullptr, 0, preparing.parameters()));
  CHECK(cudaGraphAddKernelNode(&twice_node, graph, &prepare_node, 1, reading.parameters()));
  if (sample::mended(argc, argv)) CHECK(cudaGraphAddDependencies(graph, &fill_node, &twice_node, nullptr, 1));

  CHECK(cudaGraphLaunch(sample::instantiate(graph), stream));
  return sample::report(column::holds(doubled, stream, 2, 2));
}
