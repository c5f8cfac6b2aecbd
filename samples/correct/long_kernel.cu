// One kernel spins for some seconds, while a second stream and the host wait for it.
#include "harness.cuh"

__global__ void ponder() { sample::spin(8000); }
__global__ void conclude() {}

int main() {
  cudaStream_t first = sample::new_stream();
  cudaStream_t second = sample::new_stream();
  cudaEvent_t pondered = sample::new_event();
  // A kernel's first launch loads it, and that may wait for the GPU.
  conclude<<<1, 1, 0, second>>>();
  ponder<<<1, 1, 0, first>>>();
  CHECK(cudaEventRecord(pondered, first));
  CHECK(cudaStreamWaitEvent(second, pondered));
  conclude<<<1, 1, 0, second>>>();
  return sample::report(TRY(cudaStreamSynchronize(second)));
}
