// The work that the ordering samples share: build_index writes an index and gather follows it.
// The index starts wild, so a gather that runs too early faults, whatever the memory held before.
#pragma once

#include <numeric>
#include <vector>

#include "harness.cuh"

namespace sample {

constexpr int blocks = 64;
constexpr int threads = 256;
constexpr int rows = blocks * threads;

// An int made of this byte points 8 GiB below its array, where nothing is mapped.
constexpr int wild_byte = 0x80;

__host__ __device__ constexpr int source_of(int row) { return rows - 1 - row; }

struct Lookup {
  static constexpr size_t bytes = rows * sizeof(int);

  Lookup() {
    std::vector<int> numbers(rows);
    std::iota(numbers.begin(), numbers.end(), 1);
    CHECK(cudaMalloc(&index, bytes));
    CHECK(cudaMalloc(&values, bytes));
    CHECK(cudaMalloc(&found, bytes));
    CHECK(cudaMemset(index, wild_byte, bytes));
    CHECK(cudaMemset(found, 0, bytes));
    CHECK(cudaMemcpy(values, numbers.data(), bytes, cudaMemcpyHostToDevice));
    // Non-blocking streams would not wait for the calls above.
    CHECK(cudaDeviceSynchronize());
  }
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;
  ~Lookup() {
    for (int* array : {index, values, found}) CHECK(cudaFree(array));
  }

  // Reads the result back through `stream`, which must come after the gather.
  bool is_right(cudaStream_t stream) const {
    std::vector<int> result(rows);
    CHECK(cudaMemcpyAsync(result.data(), found, bytes, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    for (int row = 0; row < rows; ++row) {
      if (result[row] != source_of(row) + 1) return false;
    }
    return true;
  }

  int* index = nullptr;
  int* values = nullptr;
  int* found = nullptr;
};

}  // namespace sample

__global__ void build_index(int* index) {
  const int row = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  index[row] = sample::source_of(row);
}

__global__ void gather(const int* index, const int* values, int* found) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  found[row] = values[index[row]];
}
