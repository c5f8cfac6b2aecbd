// The consumer does wait for an event, but that was recorded before the producer's kernel.
#include "column.cuh"

int main(int argc, char** argv) {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  cudaEvent_t filled = sample::new_event();
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  const bool mended = sample::mended(argc, argv);

  if (!mended) CHECK(cudaEventRecord(filled, producer));
  fill<<<column::blocks, column::threads, 0, producer>>>(values, 1);
  if (mended) CHECK(cudaEventRecord(filled, producer));

  sample::do_host_work();
  CHECK(cudaStreamWaitEvent(consumer, filled));
  twice<<<column::blocks, column::threads, 0, consumer>>>(values, doubled);
  return sample::report(column::holds(doubled, consumer, 2, 2));
}
