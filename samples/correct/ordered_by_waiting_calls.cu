// Some calls wait for the GPU, by promise or in practice, and programs rely on both kinds.
#include "handover.cuh"

constexpr size_t scratch_bytes = size_t{4} << 20;

template <typename Wait>
bool hand_over(cudaStream_t producer, cudaStream_t consumer, Wait wait) {
  const sample::Lookup lookup;
  sample::produce(lookup, producer);
  CHECK(wait(lookup));
  return sample::consume_and_check(lookup, consumer);
}

int main() {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  cudaEvent_t produced = sample::new_event();
  void* device_scratch = nullptr;
  void* pinned_scratch = nullptr;
  CHECK(cudaMalloc(&device_scratch, scratch_bytes));
  CHECK(cudaMallocHost(&pinned_scratch, scratch_bytes));
  std::vector<int> pageable(sample::rows);

  bool right = hand_over(producer, consumer, [](const auto&) { return cudaDeviceSynchronize(); });
  right &= hand_over(producer, consumer, [&](const auto&) {
    CHECK(cudaEventRecord(produced, producer));
    return cudaEventSynchronize(produced);
  });
  right &= hand_over(producer, consumer, [&](const auto&) { return cudaFree(device_scratch); });
  right &= hand_over(producer, consumer, [&](const auto&) { return cudaFreeHost(pinned_scratch); });
  right &= hand_over(producer, consumer, [&](const sample::Lookup& lookup) {
    return cudaMemcpyAsync(pageable.data(), lookup.index, sample::Lookup::bytes, cudaMemcpyDeviceToHost,
                           producer);
  });
  return sample::report(right);
}
