// One kernel writes the far end of a large managed table, and a later one reads it.
#include "arrays.cuh"

constexpr int rows = 4 << 20;

__global__ void store(int* table) { table[rows - 1] = 7; }

__global__ void look_up(const int* table, int* found) { *found = table[rows - 1]; }

int main() {
  int* table = nullptr;
  CHECK(cudaMallocManaged(&table, rows * sizeof(int)));
  int* found = sample::zeroed_array<int>(1);
  store<<<1, 1>>>(table);
  look_up<<<1, 1>>>(table, found);
  return sample::report(sample::download(found, 1, nullptr)[0] == 7);
}
