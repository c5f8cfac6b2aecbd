// A column of ints, with one kernel that writes it and one that reads it. Unlike the work in lookup.cuh,
// these give wrong numbers and no fault when they run out of order.
#pragma once

#include "arrays.cuh"

namespace column {

constexpr int blocks = 16;
constexpr int threads = 256;
constexpr int rows = blocks * threads;
constexpr size_t bytes = rows * sizeof(int);

__device__ inline int row() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

inline std::vector<int> sequence(int first, int step = 1, int count = rows) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = first + i * step;
  return values;
}

inline int* zeroed() { return sample::zeroed_array<int>(rows); }

// Reads `values` back through `stream` and compares them with a sequence.
inline bool holds(const int* values, cudaStream_t stream, int first, int step = 1) {
  return sample::download(values, rows, stream) == sequence(first, step);
}

}  // namespace column

__global__ void fill(int* values, int first) { values[column::row()] = first + column::row(); }

__global__ void twice(const int* values, int* doubled) { doubled[column::row()] = 2 * values[column::row()]; }
