// Gives one word to a copy, one to a memset and one to a kernel, and prints how many bits are set in each.
// All three should be zero.
#include <bit>

#include "arrays.cuh"

__global__ void leave_alone(unsigned*) {}

int main() {
  cudaStream_t stream = sample::new_stream();
  const auto* copied = sample::upload(std::vector{0U});
  const auto* cleared = sample::zeroed_array<unsigned>(1);
  auto* passed = sample::upload(std::vector{0U});
  leave_alone<<<1, 1, 0, stream>>>(passed);

  const auto bits = [&](const unsigned* word) { return std::popcount(sample::download(word, 1, stream)[0]); };
  std::printf("copy %d, memset %d, launch %d\n", bits(copied), bits(cleared), bits(passed));
}
