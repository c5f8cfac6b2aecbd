// Launches numbered kernels until it is killed. The first 8 bytes of the file that its argument names always
// hold the number of the last launch that returned.
#include <fcntl.h>
#include <sys/mman.h>

#include "harness.cuh"

__global__ void numbered(uint64_t) {}

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  void* shared = mmap(nullptr, sizeof(uint64_t), PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
  if (shared == MAP_FAILED) return EXIT_FAILURE;
  auto* returned = static_cast<volatile uint64_t*>(shared);

  cudaStream_t stream = sample::new_stream();
  for (uint64_t number = 1; number <= 10'000'000; ++number) {
    numbered<<<1, 1, 0, stream>>>(number);
    CHECK(cudaGetLastError());
    *returned = number;
  }
}
