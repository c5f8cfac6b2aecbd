// Takes up to 16 blocks of 64 MiB, gives them back, and does so again. With --async they come from the pool.
#include <vector>

#include "harness.cuh"

constexpr size_t block_bytes = 64 << 20;
constexpr size_t most_blocks = 16;

void print_free_memory() {
  size_t free = 0;
  size_t total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  std::printf("%zu of %zu MiB free\n", free >> 20, total >> 20);
}

int main(int argc, char** argv) {
  const bool async = argc > 1 && std::string_view(argv[1]) == "--async";
  cudaStream_t stream = sample::new_stream();
  for (int round = 0; round < 2; ++round) {
    print_free_memory();
    std::vector<void*> blocks;
    for (void* block = nullptr; blocks.size() < most_blocks; blocks.push_back(block)) {
      if (!TRY(async ? cudaMallocAsync(&block, block_bytes, stream) : cudaMalloc(&block, block_bytes))) break;
    }
    std::printf("%zu blocks\n", blocks.size());
    print_free_memory();
    for (void* block : blocks) CHECK(async ? cudaFreeAsync(block, stream) : cudaFree(block));
    CHECK(cudaStreamSynchronize(stream));
  }
}
