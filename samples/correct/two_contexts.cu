// Runs the same kernels in two contexts on one GPU, taking turns.
#include <cuda.h>

#include <array>

#include "column.cuh"

struct Worker {
  Worker() {
    if (cuCtxCreate(&context, nullptr, 0, 0) != CUDA_SUCCESS) std::exit(EXIT_FAILURE);
    stream = sample::new_stream();
    values = column::zeroed();
    doubled = column::zeroed();
  }

  CUcontext context = nullptr;
  cudaStream_t stream = nullptr;
  int* values = nullptr;
  int* doubled = nullptr;
};

int main() {
  cuInit(0);
  const std::array<Worker, 2> workers;
  for (int first = 0; const Worker& worker : workers) {
    cuCtxSetCurrent(worker.context);
    fill<<<column::blocks, column::threads, 0, worker.stream>>>(worker.values, ++first);
    twice<<<column::blocks, column::threads, 0, worker.stream>>>(worker.values, worker.doubled);
  }
  bool right = true;
  for (int first = 0; const Worker& worker : workers) {
    cuCtxSetCurrent(worker.context);
    right &= column::holds(worker.doubled, worker.stream, 2 * ++first, 2);
    cuCtxDestroy(worker.context);
  }
  return sample::report(right);
}
