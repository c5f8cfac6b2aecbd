// Two kernels share a workspace. One keeps counters there, which it leaves at zero; the other uses it as
// scratch. The next counter then indexes far outside its array, in a kernel that is not at fault.

#include "column.cuh"

__global__ void scale_into_scratch(const int* values, float* scratch) {
  scratch[column::row()] = 1.0F + static_cast<float>(values[column::row()]);
}

__global__ void append_row(int* counters, int* rows) {
  const int slot = atomicAdd(&counters[column::row()], 1);
  rows[column::row() + slot] = column::row();
  counters[column::row()] = 0;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* values = column::zeroed();
  int* rows = column::zeroed();
  int* workspace = column::zeroed();
  int* counters = sample::mended(argc, argv) ? column::zeroed() : workspace;

  for (int step = 0; step < 4; ++step) {
    if (step == 2) {
      scale_into_scratch<<<column::blocks, column::threads, 0, stream>>>(values,
                                                                         reinterpret_cast<float*>(workspace));
      fill<<<column::blocks, column::threads, 0, stream>>>(rows, 1);
    }
    append_row<<<column::blocks, column::threads, 0, stream>>>(counters, rows);
  }
  return sample::report(column::holds(rows, stream, 0));
}
