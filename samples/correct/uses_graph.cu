// Does a lookup with plain launches, then another as a captured graph.
#include "handover.cuh"

bool with_launches(cudaStream_t stream) {
  const sample::Lookup lookup;
  sample::produce(lookup, stream);
  return sample::consume_and_check(lookup, stream);
}

bool with_a_graph(cudaStream_t stream) {
  const sample::Lookup lookup;
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  sample::produce(lookup, stream);
  sample::consume(lookup, stream);
  CHECK(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, stream));
  const bool right = lookup.is_right(stream);
  CHECK(cudaGraphExecDestroy(executable));
  CHECK(cudaGraphDestroy(graph));
  return right;
}

int main() {
  cudaStream_t stream = sample::new_stream();
  return sample::report(with_launches(stream) && with_a_graph(stream));
}
