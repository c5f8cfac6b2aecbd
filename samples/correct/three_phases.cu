// Three phases, of which the second is marked in every way that can open a capture window. It depends on
// memory, a module variable, a graph, an event and a pinned buffer that the first one left.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include "column.cuh"

__device__ int stride;

__global__ void prepare(int* values) {
  values[column::row()] = column::row();
  stride = 3;
}

__global__ void advance(int* values, const int* offset) { values[column::row()] += stride + *offset; }

__global__ void conclude(int* values) { values[column::row()] += 1; }

cudaGraphExec_t capture_doubling(int* values, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t doubling = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  twice<<<column::blocks, column::threads, 0, stream>>>(values, values);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&doubling, graph));
  return doubling;
}

int main() {
  cudaStream_t early = sample::new_stream();
  cudaStream_t late = sample::new_stream();
  cudaEvent_t prepared = sample::new_event();
  int* values = column::zeroed();
  int* offset = sample::pinned_array<int>(1);
  *offset = 2;
  cudaGraphExec_t doubling = capture_doubling(values, late);
  prepare<<<column::blocks, column::threads, 0, early>>>(values);
  CHECK(cudaEventRecord(prepared, early));
  CHECK(cudaGraphLaunch(doubling, early));
  CHECK(cudaStreamSynchronize(early));

  CHECK(cudaProfilerStart());
  nvtxRangePushA("second phase");
  CHECK(cudaStreamWaitEvent(late, prepared));
  advance<<<column::blocks, column::threads, 0, late>>>(values, offset);
  CHECK(cudaGraphLaunch(doubling, late));
  const bool right = column::holds(values, late, 10, 4);
  nvtxRangePop();
  CHECK(cudaProfilerStop());

  conclude<<<column::blocks, column::threads, 0, late>>>(values);
  return sample::report(right && column::holds(values, late, 11, 4));
}
