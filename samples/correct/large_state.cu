// large_state POOL STEADY CHANGING ROUNDS: of a pool of so many megabytes, one part is filled once and
// another in each round, with bytes that do not compress. A round is three calls, and prints a line.
#include <string>

#include "arrays.cuh"

__host__ __device__ uint64_t noise(uint64_t place, uint64_t round) {
  uint64_t word = (place + (round << 40)) * 0x9e3779b97f4a7c15;
  word = (word ^ word >> 31) * 0xbf58476d1ce4e5b9;
  return word ^ word >> 29;
}

__global__ void scatter(uint64_t* words, uint64_t count, uint64_t round) {
  for (uint64_t place = blockIdx.x * blockDim.x + threadIdx.x; place < count;
       place += uint64_t{gridDim.x} * blockDim.x)
    words[place] = noise(place, round);
}

__global__ void begin_rounds() {}

int main(int argc, char** argv) {
  if (argc != 5) return EXIT_FAILURE;
  const auto words = [&](int argument) { return std::stoull(argv[argument]) * 1'000'000 / sizeof(uint64_t); };
  uint64_t* steady = sample::unwritten_array<uint64_t>(words(1));
  uint64_t* changing = steady + words(2);
  cudaStream_t stream = sample::new_stream();
  scatter<<<1024, 256, 0, stream>>>(steady, words(2), 0);
  scatter<<<1024, 256, 0, stream>>>(changing, words(3), 1);
  begin_rounds<<<1, 1, 0, stream>>>();

  bool right = true;
  for (uint64_t round = 2; round < 2 + std::stoull(argv[4]); ++round) {
    // The last steady word and the first changing one, which only a whole snapshot restores.
    right &=
        sample::download(changing - 1, 2, stream) == std::vector{noise(words(2) - 1, 0), noise(0, round - 1)};
    scatter<<<1024, 256, 0, stream>>>(changing, words(3), round);
    std::puts("round");
    std::fflush(stdout);
  }
  CHECK(cudaDeviceSynchronize());
  return sample::report(right);
}
