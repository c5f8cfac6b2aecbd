// Launches ten million empty kernels. After the first million and after the last, prints its peak resident
// memory and the size of the file that its argument names, both in bytes.
#include <sys/resource.h>

#include <filesystem>

#include "harness.cuh"

__global__ void empty() {}

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  cudaStream_t stream = sample::new_stream();
  for (const int launches : {1'000'000, 9'000'000}) {
    for (int done = 0; done < launches; ++done) empty<<<1, 1, 0, stream>>>();
    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(stream));
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::printf("%ld %ju\n", usage.ru_maxrss * 1024, std::filesystem::file_size(argv[1]));
  }
}
