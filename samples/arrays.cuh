// Device arrays that are ready for use on any stream, and the way back to the host.
#pragma once

#include <vector>

#include "harness.cuh"

namespace sample {

template <typename T>
T* unwritten_array(size_t count) {
  T* array = nullptr;
  CHECK(cudaMalloc(&array, count * sizeof(T)));
  return array;
}

// This and upload synchronise, because non-blocking streams would not wait for the legacy stream.
template <typename T>
T* zeroed_array(size_t count) {
  T* array = unwritten_array<T>(count);
  CHECK(cudaMemset(array, 0, count * sizeof(T)));
  CHECK(cudaDeviceSynchronize());
  return array;
}

template <typename T>
T* upload(const std::vector<T>& values) {
  T* array = unwritten_array<T>(values.size());
  CHECK(cudaMemcpy(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());
  return array;
}

template <typename T>
T* pinned_array(size_t count) {
  T* array = nullptr;
  CHECK(cudaMallocHost(&array, count * sizeof(T)));
  return array;
}

// Waits for `stream` and for no other.
template <typename T>
std::vector<T> download(const T* array, size_t count, cudaStream_t stream) {
  std::vector<T> values(count);
  CHECK(cudaMemcpyAsync(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
  CHECK(cudaStreamSynchronize(stream));
  return values;
}

// Makes the later work of `waiter` follow all that `awaited` holds now.
inline void wait_for(cudaStream_t awaited, cudaStream_t waiter) {
  cudaEvent_t reached = new_event();
  CHECK(cudaEventRecord(reached, awaited));
  CHECK(cudaStreamWaitEvent(waiter, reached));
  CHECK(cudaEventDestroy(reached));
}

}  // namespace sample
