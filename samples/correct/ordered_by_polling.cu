// A query that succeeds orders work as a synchronisation does.
#include "handover.cuh"

template <typename Query>
void poll_until_ready(Query query) {
  cudaError_t result = cudaErrorNotReady;
  for (int tries = 0; tries < 100'000 && result == cudaErrorNotReady; ++tries) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    result = query();
  }
  CHECK(result);
}

bool by_event_query(cudaStream_t producer, cudaStream_t consumer) {
  const sample::Lookup lookup;
  cudaEvent_t produced = sample::new_event();
  sample::produce(lookup, producer);
  CHECK(cudaEventRecord(produced, producer));
  poll_until_ready([&] { return cudaEventQuery(produced); });
  return sample::consume_and_check(lookup, consumer);
}

bool by_stream_query(cudaStream_t producer, cudaStream_t consumer) {
  const sample::Lookup lookup;
  sample::produce(lookup, producer);
  poll_until_ready([&] { return cudaStreamQuery(producer); });
  return sample::consume_and_check(lookup, consumer);
}

int main() {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  return sample::report(by_event_query(producer, consumer) && by_stream_query(producer, consumer));
}
