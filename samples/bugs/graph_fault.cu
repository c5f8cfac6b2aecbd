// The second of three kernels in a captured graph uses a "not found" mark as a row number, and faults.
#include <climits>

#include "graphs.cuh"

constexpr int not_found = INT_MIN;

// Slow enough that the graph's launch has returned before it faults.
__global__ void reset_row(int* values, int row) {
  sample::spin(20);
  values[row] = 0;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = column::zeroed();

  sample::begin_capture(stream);
  fill<<<column::blocks, column::threads, 0, stream>>>(values, 0);
  reset_row<<<1, 1, 0, stream>>>(values, sample::mended(argc, argv) ? 0 : not_found);
  twice<<<column::blocks, column::threads, 0, stream>>>(values, doubled);
  CHECK(cudaGraphLaunch(sample::instantiate(sample::end_capture(stream)), stream));
  return sample::report(TRY(cudaStreamSynchronize(stream)) && column::holds(doubled, stream, 0, 2));
}
