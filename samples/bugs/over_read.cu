// A kernel reads text a word at a time, so its last read ends three bytes past the allocation.
// It passes, because that would fault only where the block ends a mapping. After cudf 9504.
#include "arrays.cuh"

constexpr size_t letters = 1001;
constexpr size_t words = (letters + sizeof(uint32_t) - 1) / sizeof(uint32_t);
constexpr size_t padded_letters = words * sizeof(uint32_t);

__global__ void to_upper(const char* text, char* upper) {
  const uint32_t word = reinterpret_cast<const uint32_t*>(text)[threadIdx.x];
  reinterpret_cast<uint32_t*>(upper)[threadIdx.x] = word & 0xDFDFDFDF;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  char* upper = sample::zeroed_array<char>(padded_letters);
  const char* text = sample::upload(std::vector(sample::mended(argc, argv) ? padded_letters : letters, 'a'));

  to_upper<<<1, words, 0, stream>>>(text, upper);
  return sample::report(sample::download(upper, letters, stream) == std::vector(letters, 'A'));
}
