// CUB's radix sort ranks keys in shared memory, and passes counts between blocks through scratch memory.
#include <cub/device/device_radix_sort.cuh>

#include "column.cuh"

constexpr int count = 100'000;

int main() {
  // The step is prime, so each key comes once.
  std::vector<int> shuffled = column::sequence(0, 7919, count);
  for (int& key : shuffled) key %= count;
  cudaStream_t stream = sample::new_stream();
  const int* keys = sample::upload(shuffled);
  int* sorted = sample::unwritten_array<int>(count);

  size_t scratch_bytes = 0;
  CHECK(cub::DeviceRadixSort::SortKeys(nullptr, scratch_bytes, keys, sorted, count, 0, 32, stream));
  char* scratch = sample::unwritten_array<char>(scratch_bytes);
  CHECK(cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, keys, sorted, count, 0, 32, stream));
  return sample::report(sample::download(sorted, count, stream) == column::sequence(0, 1, count));
}
