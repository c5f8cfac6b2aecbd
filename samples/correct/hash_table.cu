// Colliding keys take their slots in whatever order they arrive, so the table differs from run to run.
#include <algorithm>

#include "column.cuh"

constexpr int slots = 2 * column::rows;
constexpr int empty = 0;

__global__ void insert(const int* keys, int* table) {
  const int key = keys[column::row()];
  // A poor hash on purpose: keys from four blocks want each slot.
  const int home = key % (column::rows / 4) * 8;
  for (int probe = 0; probe < slots; ++probe) {
    if (atomicCAS(&table[(home + probe) % slots], empty, key) == empty) return;
  }
}

int main() {
  cudaStream_t stream = sample::new_stream();
  const std::vector<int> keys = column::sequence(1);
  const int* device_keys = sample::upload(keys);
  int* table = sample::zeroed_array<int>(slots);
  insert<<<column::blocks, column::threads, 0, stream>>>(device_keys, table);

  std::vector<int> stored = sample::download(table, slots, stream);
  std::erase(stored, empty);
  std::ranges::sort(stored);
  return sample::report(stored == keys);
}
