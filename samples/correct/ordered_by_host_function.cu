// Host functions order work both ways: their start tells the host that a stream got that far,
// and their end lets the stream go on.
#include <cstring>

#include "handover.cuh"
#include "signal.cuh"

void send_signal(void* signal) { static_cast<sample::Signal*>(signal)->send(); }
void wait_for_signal(void* signal) { static_cast<sample::Signal*>(signal)->wait(); }
void send_signal_as_callback(cudaStream_t, cudaError_t, void* signal) { send_signal(signal); }

// Slow, so that the copy behind it is queued while its source is still wild.
void load_index(void* index) {
  sample::do_host_work();
  for (int row = 0; row < sample::rows; ++row) static_cast<int*>(index)[row] = sample::source_of(row);
}

bool by_signalling_the_host(cudaStream_t producer, cudaStream_t consumer) {
  const sample::Lookup lookup;
  sample::Signal produced;
  sample::produce(lookup, producer);
  CHECK(cudaLaunchHostFunc(producer, send_signal, &produced));
  produced.wait();
  return sample::consume_and_check(lookup, consumer);
}

bool by_a_stream_callback(cudaStream_t producer, cudaStream_t consumer) {
  const sample::Lookup lookup;
  sample::Signal produced;
  sample::produce(lookup, producer);
  CHECK(cudaStreamAddCallback(producer, send_signal_as_callback, &produced, 0));
  produced.wait();
  return sample::consume_and_check(lookup, consumer);
}

bool by_filling_the_source_of_a_copy(cudaStream_t stream) {
  const sample::Lookup lookup;
  int* staging = nullptr;
  CHECK(cudaMallocHost(&staging, sample::Lookup::bytes));
  std::memset(staging, sample::wild_byte, sample::Lookup::bytes);
  CHECK(cudaLaunchHostFunc(stream, load_index, staging));
  CHECK(cudaMemcpyAsync(lookup.index, staging, sample::Lookup::bytes, cudaMemcpyHostToDevice, stream));
  const bool right = sample::consume_and_check(lookup, stream);
  CHECK(cudaFreeHost(staging));
  return right;
}

// The kernels must be loaded already: a lazy load would wait for the held stream.
bool by_holding_the_consumer(cudaStream_t producer, cudaStream_t consumer) {
  const sample::Lookup lookup;
  sample::Signal produced;
  sample::produce(lookup, producer);
  CHECK(cudaLaunchHostFunc(consumer, wait_for_signal, &produced));
  sample::consume(lookup, consumer);
  CHECK(cudaStreamSynchronize(producer));
  produced.send();
  return lookup.is_right(consumer);
}

int main() {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  return sample::report(
      by_signalling_the_host(producer, consumer) && by_a_stream_callback(producer, consumer) &&
      by_filling_the_source_of_a_copy(consumer) && by_holding_the_consumer(producer, consumer));
}
