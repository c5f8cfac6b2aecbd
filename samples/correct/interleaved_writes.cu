// Two unordered kernels write one buffer and share no byte: first a half each, then alternate bytes.
#include "column.cuh"

constexpr size_t letters = size_t{2} * column::rows;

__global__ void write_letters(char* text, size_t stride, char letter) {
  text[column::row() * stride] = letter;
}

// One stream writes 'a' from byte 0, and the other 'b' from byte `second_start`.
bool write_from_two_streams(size_t second_start, size_t stride) {
  cudaStream_t left = sample::new_stream();
  cudaStream_t right = sample::new_stream();
  char* text = sample::zeroed_array<char>(letters);
  write_letters<<<column::blocks, column::threads, 0, left>>>(text, stride, 'a');
  write_letters<<<column::blocks, column::threads, 0, right>>>(text + second_start, stride, 'b');
  sample::wait_for(right, left);

  std::vector expected(letters, 'b');
  for (size_t row = 0; row < column::rows; ++row) expected[row * stride] = 'a';
  return sample::download(text, letters, left) == expected;
}

int main() { return sample::report(write_from_two_streams(column::rows, 1) && write_from_two_streams(1, 2)); }
