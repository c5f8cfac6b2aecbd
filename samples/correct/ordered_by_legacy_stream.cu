// The legacy default stream waits for every blocking stream, and they wait for it.
// The per-thread default stream is a blocking one.
#include "handover.cuh"

bool directly(cudaStream_t producer, cudaStream_t consumer) {
  const sample::Lookup lookup;
  sample::produce(lookup, producer);
  return sample::consume_and_check(lookup, consumer);
}

bool by_legacy_work_between(cudaStream_t producer, cudaStream_t consumer) {
  const sample::Lookup lookup;
  sample::produce(lookup, producer);
  CHECK(cudaMemsetAsync(lookup.found, 0, sample::Lookup::bytes, cudaStreamLegacy));
  return sample::consume_and_check(lookup, consumer);
}

bool by_synchronising_legacy(cudaStream_t producer, cudaStream_t consumer) {
  const sample::Lookup lookup;
  sample::produce(lookup, producer);
  CHECK(cudaStreamSynchronize(cudaStreamLegacy));
  return sample::consume_and_check(lookup, consumer);
}

int main() {
  cudaStream_t blocking = sample::new_stream(cudaStreamDefault);
  cudaStream_t non_blocking = sample::new_stream();

  bool right = directly(blocking, nullptr);
  right &= directly(nullptr, blocking);
  right &= directly(cudaStreamPerThread, cudaStreamLegacy);
  right &= directly(cudaStreamLegacy, cudaStreamPerThread);
  right &= by_legacy_work_between(blocking, cudaStreamPerThread);
  right &= by_synchronising_legacy(blocking, non_blocking);
  return sample::report(right);
}
