// What every sample shares. A sample prints PASS and exits 0 when its result is right.
#pragma once

#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

// Prints a failed CUDA call, and says whether it succeeded.
#define TRY(call) sample::succeeded((call), #call, __FILE__, __LINE__)

// Ends the program if a CUDA call fails.
#define CHECK(call) (TRY(call) ? void() : std::exit(EXIT_FAILURE))

namespace sample {

inline bool succeeded(cudaError_t result, const char* call, const char* file, int line) {
  if (result != cudaSuccess) {
    std::fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, cudaGetErrorName(result));
  }
  return result == cudaSuccess;
}

// A buggy sample is its own correct twin when given --mended.
inline bool mended(int argc, char** argv) { return argc > 1 && std::string_view(argv[1]) == "--mended"; }

// Returns the exit code for main.
inline int report(bool right) {
  std::puts(right ? "PASS" : "FAIL");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

// Stands for the parsing or I/O that hides a race: the GPU is idle long before it ends.
inline void do_host_work() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

__device__ inline uint64_t nanoseconds() {
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Stands for a long computation. The count of naps ends it even if the timer stands still.
__device__ inline void spin(int milliseconds) {
  const uint64_t deadline = nanoseconds() + milliseconds * uint64_t{1'000'000};
  for (int naps = 0; naps < milliseconds * 10'000 && nanoseconds() < deadline; ++naps) __nanosleep(10'000);
}

}  // namespace sample
