// Builds, changes and launches graphs in each way that a replay must follow.
// Every launch gives other numbers than the one before, so a stale graph shows in a readback.
#include <algorithm>
#include <numeric>

#include "graphs.cuh"

using column::blocks;
using column::threads;
using sample::KernelCall;

__global__ void add(const int* terms, int* sums) { sums[column::row()] += terms[column::row()]; }

template <typename Call>
cudaGraphNode_t add_kernel(cudaGraph_t graph, const std::vector<cudaGraphNode_t>& after, const Call& call) {
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), call.parameters()));
  return node;
}

bool gives(cudaGraphExec_t executable, cudaStream_t stream, const int* result, int first, int step) {
  CHECK(cudaGraphLaunch(executable, stream));
  return column::holds(result, stream, first, step);
}

bool forked_and_relaunched_elsewhere(cudaStream_t stream) {
  cudaStream_t side = sample::new_stream();
  int* left = column::zeroed();
  int* right = column::zeroed();
  int* sums = column::zeroed();

  sample::begin_capture(stream);
  sample::wait_for(stream, side);
  fill<<<blocks, threads, 0, stream>>>(left, 1);
  fill<<<blocks, threads, 0, side>>>(right, 2);
  sample::wait_for(side, stream);
  add<<<blocks, threads, 0, stream>>>(left, sums);
  add<<<blocks, threads, 0, stream>>>(right, sums);
  cudaGraph_t graph = sample::end_capture(stream);
  cudaGraphExec_t executable = sample::instantiate(graph);
  // An executable outlives the graph that it was made from.
  CHECK(cudaGraphDestroy(graph));

  const bool passed = gives(executable, stream, sums, 3, 2) && gives(executable, side, sums, 6, 4);
  CHECK(cudaGraphExecDestroy(executable));
  return passed;
}

bool with_a_child(cudaStream_t stream) {
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  int* sums = column::zeroed();

  cudaGraph_t child = sample::new_graph();
  cudaGraphNode_t doubling = add_kernel(child, {}, KernelCall(twice, values, doubled));
  add_kernel(child, {doubling}, KernelCall(add, values, doubled));

  cudaGraph_t graph = sample::new_graph();
  cudaGraphNode_t filling = add_kernel(graph, {}, KernelCall(fill, values, 1));
  cudaGraphNode_t tripling = nullptr;
  CHECK(cudaGraphAddChildGraphNode(&tripling, graph, &filling, 1, child));
  add_kernel(graph, {tripling}, KernelCall(add, doubled, sums));
  return gives(sample::instantiate(graph), stream, sums, 3, 3);
}

bool with_memset_and_copies(cudaStream_t stream) {
  int* source = sample::pinned_array<int>(column::rows);
  int* result = sample::pinned_array<int>(column::rows);
  int* terms = column::zeroed();
  int* sums = column::zeroed();

  constexpr int base = 7;
  cudaMemsetParams memset{};
  memset.dst = sums;
  memset.value = base;
  memset.elementSize = sizeof(int);
  memset.width = column::rows;
  memset.height = 1;

  cudaGraph_t graph = sample::new_graph();
  cudaGraphNode_t setting = nullptr;
  cudaGraphNode_t sending = nullptr;
  cudaGraphNode_t fetching = nullptr;
  CHECK(cudaGraphAddMemsetNode(&setting, graph, nullptr, 0, &memset));
  CHECK(cudaGraphAddMemcpyNode1D(&sending, graph, nullptr, 0, terms, source, column::bytes,
                                 cudaMemcpyHostToDevice));
  cudaGraphNode_t adding = add_kernel(graph, {setting, sending}, KernelCall(add, terms, sums));
  CHECK(cudaGraphAddMemcpyNode1D(&fetching, graph, &adding, 1, result, sums, column::bytes,
                                 cudaMemcpyDeviceToHost));
  cudaGraphExec_t executable = sample::instantiate(graph);

  bool passed = true;
  for (const int first : {100, 200, 300}) {
    std::iota(source, source + column::rows, first);
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
    passed &= std::equal(result, result + column::rows, column::sequence(base + first).begin());
  }
  return passed;
}

bool with_memory_nodes(cudaStream_t stream) {
  int* sums = column::zeroed();
  cudaMemAllocNodeParams scratch{};
  scratch.poolProps.allocType = cudaMemAllocationTypePinned;
  scratch.poolProps.location.type = cudaMemLocationTypeDevice;
  scratch.bytesize = column::bytes;

  cudaGraph_t graph = sample::new_graph();
  cudaGraphNode_t allocating = nullptr;
  cudaGraphNode_t freeing = nullptr;
  CHECK(cudaGraphAddMemAllocNode(&allocating, graph, nullptr, 0, &scratch));
  int* terms = static_cast<int*>(scratch.dptr);
  cudaGraphNode_t filling = add_kernel(graph, {allocating}, KernelCall(fill, terms, 5));
  cudaGraphNode_t adding = add_kernel(graph, {filling}, KernelCall(add, terms, sums));
  CHECK(cudaGraphAddMemFreeNode(&freeing, graph, &adding, 1, terms));

  cudaGraphExec_t executable = sample::instantiate(graph);
  return gives(executable, stream, sums, 5, 1) && gives(executable, stream, sums, 10, 2);
}

bool with_nodes_changed(cudaStream_t stream) {
  int* terms = column::zeroed();
  int* sums = column::zeroed();
  cudaGraph_t graph = sample::new_graph();
  cudaGraphNode_t filling = add_kernel(graph, {}, KernelCall(fill, sums, 1));
  cudaGraphNode_t preparing = add_kernel(graph, {}, KernelCall(fill, terms, 10));
  cudaGraphNode_t adding = add_kernel(graph, {filling, preparing}, KernelCall(add, terms, sums));
  cudaGraphExec_t executable = sample::instantiate(graph);
  bool passed = gives(executable, stream, sums, 11, 2);

  CHECK(cudaGraphExecKernelNodeSetParams(executable, filling, KernelCall(fill, sums, 2).parameters()));
  passed &= gives(executable, stream, sums, 12, 2);
  CHECK(cudaGraphNodeSetEnabled(executable, adding, 0));
  passed &= gives(executable, stream, sums, 2, 1);
  CHECK(cudaGraphNodeSetEnabled(executable, adding, 1));
  return passed && gives(executable, stream, sums, 12, 2);
}

bool updated_from_another_capture(cudaStream_t stream) {
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  const auto capture = [&](int first) {
    sample::begin_capture(stream);
    fill<<<blocks, threads, 0, stream>>>(values, first);
    twice<<<blocks, threads, 0, stream>>>(values, doubled);
    return sample::end_capture(stream);
  };
  cudaGraphExec_t executable = sample::instantiate(capture(1));
  const bool passed = gives(executable, stream, doubled, 2, 2);

  cudaGraphExecUpdateResultInfo outcome{};
  CHECK(cudaGraphExecUpdate(executable, capture(50), &outcome));
  return passed && gives(executable, stream, doubled, 100, 2);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  return sample::report(forked_and_relaunched_elsewhere(stream) && with_a_child(stream) &&
                        with_memset_and_copies(stream) && with_memory_nodes(stream) &&
                        with_nodes_changed(stream) && updated_from_another_capture(stream));
}
